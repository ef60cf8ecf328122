// Between the values of a Gymnasium space, however nested, and the core's flat rows.
#pragma once

#include "bindings/python.hpp"
#include "policysearch/base/space.hpp"

namespace policysearch::bindings {

// One value, or a batch of them. Where it can, it looks at the caller's array and does not copy it.
struct Values {
  Rows<const double> rows;
  bool batched;
  Array<double> owner;
};

class Codec {
 public:
  // An array within a value: the keys that lead to it, its shape and its type.
  struct Part {
    py::tuple path;
    std::vector<Index> shape;
    py::dtype dtype;
    Index size;
  };

  Codec(Space space, std::vector<Part> parts);

  const Space& space() const { return space_; }

  Values flatten(py::handle value, std::string_view name) const;
  // The same, and all of it must be finite and, for categories, in the space.
  Values read(py::handle value, std::string_view name) const;
  // Exactly one value, straight into a row.
  void read_one(py::handle value, std::string_view name, double* row) const;

  // For spaces of one part, as action spaces are.
  py::object write(Rows<const double> rows, bool batched) const;

 private:
  py::object find(py::handle value, const Part& part, std::string_view name) const;

  Space space_;
  std::vector<Part> parts_;
};

// Rows that go together, such as observations and the actions taken at them.
void require_same_count(const Values& observations, Index count, std::string_view name);

}  // namespace policysearch::bindings
