// Seeded fuzzing of the file reader. POLICYSEARCH_FUZZ multiplies the number of trials.
#include "policysearch/io/files.hpp"

#include <cstdlib>
#include <fstream>
#include <regex>
#include <sstream>

#include "support.hpp"

namespace policysearch {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  Files() : policy_(native_task("Pendulum-v1").spaces, linear(), 0) {
    save_policy(path_, policy_);
    whole_ = (std::stringstream() << std::ifstream(path_).rdbuf()).str();
  }
  ~Files() override { fs::remove_all(path_.parent_path()); }

  static PolicyOptions linear() {
    PolicyOptions options;
    options.kind = "linear";
    return options;
  }

  static int trials() {
    const char* factor = std::getenv("POLICYSEARCH_FUZZ");  // NOLINT(concurrency-mt-unsafe)
    return 1000 * (factor == nullptr ? 1 : std::stoi(factor));
  }

  // Only a change that means nothing, such as one to the padding, may pass.
  void expect_refused_or_unchanged(const std::string& contents) {
    std::ofstream(path_, std::ios::binary) << contents;
    try {
      EXPECT_EQ(checksum_of(policy_state(load_policy(path_))), checksum_of(policy_state(policy_)));
    } catch (const std::invalid_argument& error) {
      EXPECT_NE(std::string(error.what()).find(path_.string()), std::string::npos);
    }
  }

  fs::path path_ = scratch_file();
  Policy policy_;
  std::string whole_;
  Random random_{0, Purpose::kShuffle};
};

TEST_F(Files, SurviveFlippedBitsAndCuts) {
  for (int trial = 0; trial < trials(); ++trial) {
    std::string damaged = whole_;
    const Index place = trial < 20 ? trial / 2 : random_.below(std::ssize(whole_));
    damaged[place] = static_cast<char>(damaged[place] ^ 1 << random_.below(8));
    expect_refused_or_unchanged(trial % 2 == 0 ? damaged : whole_.substr(0, place));
  }
  fs::remove(path_);
  EXPECT_THROW(load_policy(path_), std::invalid_argument);
}

TEST_F(Files, SurviveHeadersThatAreValidJson) {
  std::istringstream words(R"(0 -1 1 8 1e99 -0.5 4294967296 9223372036854775807 18446744073709551615
    null true "" "F32" "__metadata__" [] {} [0,0] [8,0] [[[[0]]]] {"shape":1})");
  const std::vector<std::string> values{std::istream_iterator<std::string>(words), {}};
  std::uint64_t length = 0;
  std::memcpy(&length, whole_.data(), sizeof length);
  const std::string header = whole_.substr(sizeof length, length);
  const std::regex value(R"("([^"\\]|\\.)*"|\[[0-9,]*\])"), number(R"(\b[0-9]+\b)");
  std::vector<std::smatch> places{std::sregex_iterator(header.begin(), header.end(), value), {}};
  places.insert(places.end(), std::sregex_iterator(header.begin(), header.end(), number), {});

  for (int trial = 0; trial < trials(); ++trial) {
    const std::smatch& place = places[random_.below(std::ssize(places))];
    std::string changed = header;
    changed.replace(place.position(), place.length(), values[random_.below(std::ssize(values))]);
    const auto size = std::bit_cast<std::array<char, sizeof length>>(std::uint64_t{changed.size()});
    expect_refused_or_unchanged(std::string(size.data(), size.size()) + changed +
                                whole_.substr(sizeof length + length));
  }
}

}  // namespace
}  // namespace policysearch
