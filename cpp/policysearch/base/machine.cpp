#include "policysearch/base/machine.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "policysearch/base/error.hpp"

#ifdef __linux__
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace policysearch {
namespace {

using Path = std::filesystem::path;

// The number that follows `label` in a file, or its first word when there is no label.
std::optional<double> read_number(const Path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && word != label && file >> word;) {
  }
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// The folders of this process's control group and of its ancestors, in version 1 or 2.
std::vector<Path> control_groups(const std::string& controller) {
  std::vector<Path> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    const std::string names = line.substr(first + 1, second - first - 1);
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    folders.push_back(Path("/sys/fs/cgroup") / names);
    for (const Path& part : Path(line.substr(second + 1)).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

}  // namespace

int available_cores() {
  double cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  for (const Path& group : control_groups("cpu")) {
    double quota = read_number(group / "cpu.cfs_quota_us").value_or(0);
    double period = read_number(group / "cpu.cfs_period_us").value_or(0);
    std::ifstream(group / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return std::max(1, static_cast<int>(cores));
}

double available_memory() {
  constexpr double kUnknownKibibytes = 1 << 30;
  double bytes = 1024 * read_number("/proc/meminfo", "MemAvailable:").value_or(kUnknownKibibytes);
  for (const Path& group : control_groups("memory")) {
    // Page cache counts as used, but the kernel gives it back, so only anonymous memory is taken.
    for (const auto& [limit_file, used_label] :
         {std::pair{"memory.max", "anon"}, std::pair{"memory.limit_in_bytes", "total_rss"}}) {
      if (const auto limit = read_number(group / limit_file)) {
        bytes =
            std::min(bytes, *limit - read_number(group / "memory.stat", used_label).value_or(0));
      }
    }
  }
#ifdef __linux__
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    const double mapped = read_number("/proc/self/statm").value_or(0) * getpagesize();
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur) - mapped);
  }
#endif
  return std::max(bytes, 0.0);
}

std::string_view instruction_set() { return POLICYSEARCH_ISA; }

void require_memory(double bytes, std::string_view what, std::string_view remedy) {
  constexpr double kAlwaysFits = 32e6;  // asking the system costs more than a small allocation
  if (bytes <= kAlwaysFits) return;
  if (const double available = available_memory(); bytes > available) {
    fail<MemoryLimitError>(std::setprecision(3), what, " would take ", bytes / 1e9,
                           " GB of memory, but ", available / 1e9, " GB are available. ", remedy);
  }
}

}  // namespace policysearch
