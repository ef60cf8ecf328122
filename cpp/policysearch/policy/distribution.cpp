#include "policysearch/policy/distribution.hpp"

#include "policysearch/base/error.hpp"

namespace policysearch {

std::shared_ptr<const Distribution> Distribution::over(const Space& actions) {
  actions.validate();
  if (!actions.has_categories()) return make_gaussian(actions.size());
  std::vector<Index> counts;
  for (Index column = 0; column < actions.size(); ++column) {
    if (!actions.is_category(column)) {
      fail("The action space mixes categories with numbers. Use only one of the two.");
    }
    counts.push_back(actions.categories(column));
  }
  return make_categorical(counts);
}

}  // namespace policysearch
