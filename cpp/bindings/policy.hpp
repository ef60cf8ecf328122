// A policy with the codecs for its spaces.
#pragma once

#include "bindings/codec.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch::bindings {

struct CodedPolicy {
  Policy policy;
  Codec observations;
  Codec actions;

  Values read(py::handle observation) const {
    if (policy.has_clock()) Policy::refuse_clock("This call");
    return observations.read(observation, "observation");
  }
};

// All the outputs of a function, for one observation or for each of a batch.
py::object outputs_of(const Approximator& function, const Codec& codec, py::handle observations);

}  // namespace policysearch::bindings
