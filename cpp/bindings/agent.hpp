// A learner that Python threads may share.
#pragma once

#include "bindings/python.hpp"
#include "bindings/turn.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/learner/learner.hpp"

namespace policysearch::bindings {

py::dict to_dict(const Metrics& metrics);

class Agent {
 public:
  explicit Agent(std::unique_ptr<Learner> learner) : learner_(std::move(learner)) {}

  // Only for what never changes.
  Learner& fixed() { return *learner_; }

  // Calls `method` on the learner as one of its kind, when it is this thread's turn.
  template <class Kind = Learner, class Method>
  auto call(const Method& method) {
    auto* learner = dynamic_cast<Kind*>(learner_.get());
    if (learner == nullptr) fail(learner_->algorithm().name, " does not learn in this way.");
    const Turns::Turn turn(turns_);
    return std::invoke(method, *learner);
  }

  double seconds = 0;  // spent in `iterate`; not part of the state, whose bits are repeatable
  std::vector<std::string_view> names;

 private:
  std::unique_ptr<Learner> learner_;
  Turns turns_;
};

// ask and tell.
void bind_search(py::class_<Agent>& agents);
// fit_model and the predictions.
void bind_predictions(py::class_<Agent>& agents);

}  // namespace policysearch::bindings
