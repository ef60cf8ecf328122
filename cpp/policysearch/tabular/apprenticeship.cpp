#include "policysearch/tabular/apprenticeship.hpp"

namespace policysearch {

Policy& Apprenticeship::pupil(Policy& acting, double ease) {
  if (ease > 0 && std::exchange(has_taken_over_, 1) == 0) std::swap(acting, other_);
  return has_taken_over_ != 0 ? acting : other_;
}

void Apprenticeship::correct(Policy& acting, const Transitions& steps, double margin,
                             double share) {
  Approximator& values = (has_taken_over_ != 0 ? acting : other_).approximator();
  const Policy& teacher = has_taken_over_ != 0 ? other_ : acting;
  for (Index row = 0; row < steps.size(); ++row) {
    const Rows<const double> observation = steps.observations.slice({row, row + 1});
    double label = 0;
    teacher.act(observation, {&label, 1, 1});
    const auto chosen = static_cast<Index>(label - teacher.spaces().action.low[0]);
    Pass pass(values.function(), 1);
    values.forward(observation, pass);
    for (Index rival = 0; rival < pass.outputs.rows; ++rival) {
      const double gap = *pass.outputs[rival] + margin - *pass.outputs[chosen];
      if (rival == chosen || gap <= 0) continue;
      values.nudge(pass, rival, static_cast<float>(-share * gap));
      values.forward(observation, pass);
    }
  }
}

void Apprenticeship::persist(const Archive& archive) {
  other_.persist(archive / "other");
  archive.value("has_taken_over", has_taken_over_);
}

}  // namespace policysearch
