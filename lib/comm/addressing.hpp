#pragma once

#include "lib/comm/misuse.hpp"

// The ranks and tags that a call names.
namespace weft::detail {

inline void check_destination(const Communicator& communicator, const Call& call, int destination,
                              Tag tag) {
  if (destination == any_source) misuse(communicator, call, "any_source is only for receiving");
  if (destination != no_rank) check_rank(communicator, call, "destination", destination);
  if (tag.value < 0) {
    if (tag == any_tag) misuse(communicator, call, "any_tag is only for receiving");
    misuse(communicator, call, "tag {} is negative", tag.value);
  }
}

inline void check_source(const Communicator& communicator, const Call& call, int source, Tag tag) {
  if (source != any_source && source != no_rank) check_rank(communicator, call, "source", source);
  if (tag.value < 0 && tag != any_tag) misuse(communicator, call, "tag {} is negative", tag.value);
}

inline Envelope envelope_from(const Communicator& communicator, int source, Tag tag) {
  return {communicator.context(),
          source == any_source ? any_world_rank : communicator.world_rank(source), tag.value};
}

}  // namespace weft::detail
