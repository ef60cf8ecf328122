// The core's exceptions. Bad input of any other kind is a std::invalid_argument.
#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace policysearch {

// An option with an unknown name, a wrong type or a value outside its range.
struct OptionError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// NaN or infinity, from an environment or from an update that diverged.
struct NumericalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A request for more memory than is available, refused before any is taken.
struct MemoryLimitError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Error = std::invalid_argument, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(message(parts...));
}

template <class Items>
std::string join(const Items& items, const char* separator = ", ") {
  std::string text;
  for (const auto& item : items) text += message(text.empty() ? "" : separator, item);
  return text;
}

inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

}  // namespace policysearch
