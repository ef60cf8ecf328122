#include "policysearch/base/options.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

std::string to_text(const OptionValue& value) {
  return std::visit(Overloaded{[](std::monostate) { return std::string("auto"); },
                               [](bool flag) { return std::string(flag ? "true" : "false"); },
                               [](Index number) { return std::to_string(number); },
                               [](double number) {
                                 std::array<char, 32> digits{};
                                 char* end =
                                     std::to_chars(digits.data(), &digits.back(), number).ptr;
                                 return std::string(digits.data(), end);
                               },
                               [](const std::string& text) { return text; },
                               [](const Sizes& sizes) { return "[" + join(sizes, ",") + "]"; }},
                    value);
}

template <class Number>
std::optional<Number> parse_number(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<Sizes> parse_sizes(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("[](),x").find(c) != std::string_view::npos; },
      ' ');
  Sizes sizes;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const auto size = parse_number<Index>(word);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

}  // namespace

Option::Option(std::string name, Target target, Interval interval, std::vector<std::string> choices,
               std::string help)
    : name_(std::move(name)),
      target_(target),
      interval_(interval),
      choices_(std::move(choices)),
      help_(std::move(help)) {}

std::string_view Option::type() const {
  constexpr std::array kNames{"bool", "int", "float", "choice", "sizes", "int", "float"};
  return kNames[target_.index()];
}

std::string Option::valid_values() const {
  if (type() == "bool") return "true or false";
  if (type() == "choice") return "one of " + join(choices_);
  std::string range = message(interval_.open ? "above " : "from ", interval_.low);
  if (interval_.high < kLargestOption) {
    range += message(interval_.open ? " and up to " : " to ", static_cast<Index>(interval_.high));
  } else if (!interval_.open) {
    range += " up";
  }
  if (type() == "sizes") return "a list of whole numbers " + range;
  return (type() == "int" ? "a whole number " : "a number ") + range;
}

OptionValue Option::get() const {
  return std::visit(Overloaded{[]<class T>(std::optional<T>* target) {
                                 return *target ? OptionValue(**target) : OptionValue();
                               },
                               [](auto* target) { return OptionValue(*target); }},
                    target_);
}

bool Option::try_set(const OptionValue& value) const {
  const auto within = [&](auto number) {
    const auto real = static_cast<double>(number);
    return (interval_.open ? real > interval_.low : real >= interval_.low) &&
           real <= interval_.high;
  };
  const auto set_number = [&]<class T>(T* target) {
    const auto* whole = std::get_if<Index>(&value);
    const auto* real = std::get_if<double>(&value);
    if (whole == nullptr && real == nullptr) return false;
    const double number = real != nullptr ? *real : static_cast<double>(*whole);
    if (!within(number) || (std::is_integral_v<T> && number != std::floor(number))) return false;
    *target = static_cast<T>(number);
    return true;
  };
  const auto set_optional = [&]<class T>(std::optional<T>* target) {
    T number{};
    const bool automatic = std::holds_alternative<std::monostate>(value);
    if (!automatic && !set_number(&number)) return false;
    *target = automatic ? std::nullopt : std::optional(number);
    return true;
  };
  const auto set_flag = [&](bool* target) {
    const auto* flag = std::get_if<bool>(&value);
    if (flag != nullptr) *target = *flag;
    return flag != nullptr;
  };
  const auto set_choice = [&](std::string* target) {
    const bool none = std::holds_alternative<std::monostate>(value);
    const auto choice = std::ranges::find(choices_, none ? "none" : lower_case(to_text(value)));
    if (choice != choices_.end()) *target = *choice;
    return choice != choices_.end();
  };
  const auto set_sizes = [&](Sizes* target) {
    const auto* sizes = std::get_if<Sizes>(&value);
    if (sizes == nullptr || !std::ranges::all_of(*sizes, within)) return false;
    *target = *sizes;
    return true;
  };
  return std::visit(Overloaded{set_number, set_optional, set_flag, set_choice, set_sizes}, target_);
}

void Option::set(const OptionValue& value) const {
  if (try_set(value)) return;
  const char* quote = std::holds_alternative<std::string>(value) ? "'" : "";
  fail<OptionError>(name_, " must be ", valid_values(), ", but is ", quote,
                    value.index() == 0 ? "None" : to_text(value), quote, ".");
}

std::string Option::text() const { return to_text(get()); }

void Option::set_text(const std::string& text) const {
  std::string plain = lower_case(text);
  if (type() != "choice") std::erase(plain, '_');
  OptionValue value = text;
  if (type() == "bool") {
    if (plain == "true" || plain == "yes" || plain == "on" || plain == "1") value = true;
    if (plain == "false" || plain == "no" || plain == "off" || plain == "0") value = false;
  } else if (type() == "sizes") {
    if (const auto sizes = parse_sizes(plain)) value = *sizes;
  } else if (type() != "choice") {
    if (plain == "auto") value = std::monostate();
    if (const auto number = parse_number<double>(plain)) value = *number;
  }
  set(value);
}

void OptionTable::add(std::string name, Option::Target number, Interval interval,
                      std::string help) {
  options_.emplace_back(std::move(name), number, interval, std::vector<std::string>(),
                        std::move(help));
}

void OptionTable::add(std::string name, bool* flag, std::string help) {
  add(std::move(name), flag, kFraction, std::move(help));
}

void OptionTable::add_choice(std::string name, std::string* choice,
                             std::vector<std::string> choices, std::string help) {
  options_.emplace_back(std::move(name), choice, kFraction, std::move(choices), std::move(help));
}

void OptionTable::remove(const std::string& name) {
  std::erase_if(options_, [&](const Option& option) { return option.name() == name; });
}

const Option& OptionTable::at(const std::string& name) const {
  std::vector<std::string_view> names;
  for (const Option& option : options_) {
    if (option.name() == name) return option;
    names.emplace_back(option.name());
  }
  fail<OptionError>("There is no option '", name, "'. The options are ", join(names), ".");
}

void OptionTable::set(const Options& values) const {
  for (const auto& [name, value] : values) at(name).set(value);
}

Options OptionTable::get() const {
  Options values;
  for (const Option& option : options_) values[option.name()] = option.get();
  return values;
}

void OptionTable::persist(const Archive& archive) const {
  for (const Option& option : options_) {
    // An option that is newer than the file keeps its default.
    if (archive.is_reading() && !archive.has_text(option.name())) continue;
    std::string text = option.text();
    archive.text(option.name(), text);
    if (archive.is_reading()) option.set_text(text);
  }
}

}  // namespace policysearch
