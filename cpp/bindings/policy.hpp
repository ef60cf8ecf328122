// A policy with the codecs for its spaces.
#pragma once

#include "bindings/codec.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch::bindings {

struct CodedPolicy {
  Policy policy;
  Codec observations;
  Codec actions;
};

}  // namespace policysearch::bindings
