// Options are declared once: a plain struct with defaults, and a `declare(OptionTable&)` method
// that gives each member a name, a valid range and one line of help. Validation, keyword arguments,
// command-line flags, TOML files, type stubs and the reference page all come from that.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "policysearch/base/state.hpp"

namespace policysearch {

using Sizes = std::vector<Index>;
// std::monostate leaves an option to be worked out from the others.
using OptionValue = std::variant<std::monostate, bool, Index, double, std::string, Sizes>;
using Options = std::map<std::string, OptionValue>;

struct Interval {
  double low;
  double high;
  bool open = false;  // whether `low` itself is left out
};
inline constexpr double kLargestOption = 1e15;
inline constexpr Interval kPositive{0, kLargestOption, true};
inline constexpr Interval kNonNegative{0, kLargestOption};
inline constexpr Interval kFraction{0, 1};
inline constexpr Interval kCount{1, 1e9};

class Option {
 public:
  using Target = std::variant<bool*, Index*, double*, std::string*, Sizes*, std::optional<Index>*,
                              std::optional<double>*>;

  Option(std::string name, Target target, Interval interval, std::vector<std::string> choices,
         std::string help);

  const std::string& name() const { return name_; }
  const std::string& help() const { return help_; }
  const std::vector<std::string>& choices() const { return choices_; }
  const Interval& interval() const { return interval_; }
  std::string_view type() const;  // "bool", "int", "float", "choice" or "sizes"
  std::string valid_values() const;

  OptionValue get() const;
  void set(const OptionValue& value) const;
  // The value as it is typed on a command line and kept in a file.
  std::string text() const;
  void set_text(const std::string& text) const;

 private:
  bool try_set(const OptionValue& value) const;

  std::string name_;
  Target target_;
  Interval interval_;
  std::vector<std::string> choices_;
  std::string help_;
};

// Points into the struct that declared it, which must outlive it.
class OptionTable {
 public:
  template <class Struct>
  static OptionTable of(Struct& options) {
    OptionTable table;
    options.declare(table);
    return table;
  }

  void add(std::string name, Option::Target number, Interval interval, std::string help);
  void add(std::string name, bool* flag, std::string help);
  void add_choice(std::string name, std::string* choice, std::vector<std::string> choices,
                  std::string help);

  // For an option of a base struct that means nothing here.
  void remove(const std::string& name);

  const std::vector<Option>& options() const { return options_; }
  const Option& at(const std::string& name) const;
  void set(const Options& values) const;
  Options get() const;
  void persist(const Archive& archive) const;

 private:
  std::vector<Option> options_;
};

template <class Struct>
Struct parse_options(const Options& values) {
  Struct options;
  OptionTable::of(options).set(values);
  return options;
}

}  // namespace policysearch
