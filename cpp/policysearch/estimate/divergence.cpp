#include "policysearch/estimate/divergence.hpp"

#include <numeric>

namespace policysearch {

Comparison compare_policies(const Policy& from, const Policy& to, Rows<const double> observations,
                            ThreadPool& pool) {
  std::vector<Comparison> tiles(ceil_div(observations.rows, kTile));
  to.approximator().for_each_tile(observations.rows, pool, [&](Range rows) {
    Pass before(from.approximator().function(), rows.size());
    Pass after(to.approximator().function(), rows.size());
    from.approximator().forward(observations.slice(rows), before);
    to.approximator().forward(observations.slice(rows), after);
    TileRow values;
    const auto total = [&] {
      return std::accumulate(values.begin(), values.begin() + rows.size(), 0.0);
    };
    Comparison& tile = tiles[rows.begin / kTile];
    to.distribution().divergence(from.head(before), to.head(after), values);
    tile.kl = total();
    to.distribution().entropy(to.head(after), values);
    tile.entropy = total();
  });
  Comparison mean{0, 0};
  for (const Comparison& tile : tiles) {
    mean.kl += tile.kl / static_cast<double>(observations.rows);
    mean.entropy += tile.entropy / static_cast<double>(observations.rows);
  }
  return mean;
}

}  // namespace policysearch
