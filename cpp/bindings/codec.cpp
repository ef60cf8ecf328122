#include "bindings/codec.hpp"

#include <numeric>

#include "policysearch/base/error.hpp"

namespace policysearch::bindings {
namespace {

std::string subject(std::string_view name, const Codec::Part& part) {
  std::string text(name);
  for (const py::handle key : part.path) text += "[" + py::repr(key).cast<std::string>() + "]";
  return text;
}

template <class T>
bool copy_if_holds(py::handle value, Index size, double* row) {
  if (!py::array_t<T, py::array::c_style>::check_(value)) return false;
  const auto array = py::reinterpret_borrow<py::array_t<T>>(value);
  if (array.size() != size || (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) == 0)
    return false;
  std::copy_n(array.data(), size, row);
  return true;
}

template <class T>
py::array converted(Rows<const double> rows, std::vector<Index> shape) {
  Array<T> array(std::move(shape));
  std::ranges::transform(rows.flat(), array.mutable_data(),
                         [](double x) { return static_cast<T>(x); });
  return array;
}

}  // namespace

Codec::Codec(Space space, std::vector<Part> parts)
    : space_(std::move(space)), parts_(std::move(parts)) {
  space_.validate();
  Index total = 0;
  for (const Part& part : parts_) total += part.size;
  if (total != space_.size()) fail("The layout of a space does not fit its bounds.");
}

py::object Codec::find(py::handle value, const Part& part, std::string_view name) const {
  auto found = py::reinterpret_borrow<py::object>(value);
  for (const py::handle key : part.path) {
    found = py::reinterpret_steal<py::object>(PyObject_GetItem(found.ptr(), key.ptr()));
    if (!found) {
      PyErr_Clear();
      fail("There is no ", subject(name, part), ". Nest it as its space does, with the keys ",
           space_.keys, ".");
    }
  }
  return found;
}

Values Codec::flatten(py::handle value, std::string_view name) const {
  std::optional<Values> result;
  for (Index column = 0; const Part& part : parts_) {
    Array<double> array = numbers(find(value, part, name), name);
    const std::span<const Index> shape(array.shape(), array.ndim());
    const bool single = std::ranges::equal(shape, part.shape) || (shape.empty() && part.size == 1);
    if (!single && (shape.empty() || !std::ranges::equal(shape.subspan(1), part.shape))) {
      fail("The ", subject(name, part), " has shape ", shape_text(shape), ". Give shape ",
           shape_text(part.shape), ", or a batch of those along a first axis.");
    }
    const Index count = single ? 1 : shape[0];
    if (parts_.size() == 1) return {{array.data(), count, part.size}, !single, std::move(array)};
    if (!result) {
      Array<double> rows({count, space_.size()});
      result = {{rows.data(), count, space_.size()}, !single, rows};
    } else if (result->rows.rows != count || result->batched == single) {
      fail("The ", subject(name, part), " has shape ", shape_text(shape),
           ", which is not the batch size of the parts before it.");
    }
    for (Index row = 0; row < count; ++row) {
      copy_row(array.data() + row * part.size, part.size,
               result->owner.mutable_data() + row * space_.size() + column);
    }
    column += part.size;
  }
  return result.value();
}

Values Codec::read(py::handle value, std::string_view name) const {
  Values values = flatten(value, name);
  space_.check(name, values.rows);
  return values;
}

void Codec::read_one(py::handle value, std::string_view name, double* row) const {
  for (const Part& part : parts_) {
    const py::object found = find(value, part, name);
    if (part.size == 1 && PyLong_CheckExact(found.ptr())) {
      *row = found.cast<double>();
    } else if (!copy_if_holds<float>(found, part.size, row) &&
               !copy_if_holds<double>(found, part.size, row)) {
      const Array<double> array = numbers(found, name);
      if (array.size() != part.size) {
        fail("The ", subject(name, part), " has shape ",
             shape_text({array.shape(), array.shape() + array.ndim()}),
             ", but its space has shape ", shape_text(part.shape), ". Make the two agree.");
      }
      std::copy_n(array.data(), part.size, row);
    }
    row += part.size;
  }
}

py::object Codec::write(Rows<const double> rows, bool batched) const {
  const Part& part = parts_.front();
  if (!batched && part.shape.empty() && space_.is_category(0))
    return py::int_(static_cast<Index>(*rows.data));
  std::vector<Index> shape = part.shape;
  if (batched) shape.insert(shape.begin(), rows.rows);
  const int type = part.dtype.normalized_num();
  if (type == py::dtype::num_of<float>()) return converted<float>(rows, std::move(shape));
  if (type == py::dtype::num_of<std::int64_t>())
    return converted<std::int64_t>(rows, std::move(shape));
  const py::array array = converted<double>(rows, std::move(shape));
  return type == py::dtype::num_of<double>() ? py::object(array) : array.attr("astype")(part.dtype);
}

void require_same_count(const Values& observations, Index count, std::string_view name) {
  if (count != observations.rows.rows) {
    fail("There are ", observations.rows.rows, " observations but ", count, " ", name,
         ". Give one for each observation.");
  }
}

void bind_codec(py::module_& module) {
  py::class_<Space>(module, "Space")
      .def(py::init([](const Array<double>& low, const Array<double>& high,
                       const Array<std::uint8_t>& kinds, std::string layout, std::string keys,
                       Index item_size) {
        Space space{{flat(low).begin(), flat(low).end()},
                    {flat(high).begin(), flat(high).end()},
                    {},
                    std::move(layout),
                    std::move(keys),
                    item_size};
        for (const std::uint8_t kind : flat(kinds))
          space.kinds.push_back(static_cast<Space::Kind>(kind));
        return space;
      }))
      .def_readonly("low", &Space::low)
      .def_readonly("high", &Space::high)
      .def_readonly("layout", &Space::layout)
      .def_property_readonly("has_categories", &Space::has_categories);

  py::class_<Spaces>(module, "Spaces")
      .def(py::init<Space, Space>())
      .def_readonly("observation", &Spaces::observation)
      .def_readonly("action", &Spaces::action)
      .def_property_readonly("empty", &Spaces::empty)
      .def("require_match", &Spaces::require_match);

  using Described = std::tuple<py::tuple, std::vector<Index>, py::dtype>;
  py::class_<Codec>(module, "Codec")
      .def(py::init([](Space space, const std::vector<Described>& described) {
        std::vector<Codec::Part> parts;
        parts.reserve(described.size());
        for (const auto& [path, shape, dtype] : described) {
          parts.push_back(
              {path, shape, dtype,
               std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies())});
        }
        return Codec(std::move(space), std::move(parts));
      }))
      .def_property_readonly("space", &Codec::space)
      .def("flatten", [](const Codec& codec, py::handle value, std::string_view name) {
        const Values values = codec.flatten(value, name);
        return to_array(values.rows.flat(), {values.rows.rows, values.rows.columns});
      });
}

}  // namespace policysearch::bindings
