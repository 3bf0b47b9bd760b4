#include "lib/halo/neighbour_lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <string>

#include <weft/sparse_exchange.hpp>

#include "lib/halo/agreement.hpp"
#include "lib/util/sort_runs.hpp"

namespace weft::detail::halo {
namespace {

/// The lists of one direction for one neighbour. Equal tags keep their order.
using TaggedLists = std::multimap<int, std::span<const std::int64_t>>;

struct ListPair {
  TaggedLists send;
  TaggedLists receive;
};

std::string fault_in(const Neighbour& neighbour, int ranks) {
  if (neighbour.rank < 0 || neighbour.rank >= ranks) {
    return fmt::format("neighbour {} is not one of the {} ranks", neighbour.rank, ranks);
  }
  for (const Indices* list : {&neighbour.send, &neighbour.receive}) {
    for (const std::int64_t index : *list) {
      if (index < 0 || index == std::numeric_limits<std::int64_t>::max()) {
        return fmt::format("a list for rank {} holds the index {}", neighbour.rank, index);
      }
    }
  }
  const int tag = std::min(neighbour.send_tag.value, neighbour.receive_tag.value);
  if (tag < 0) return fmt::format("a list for rank {} has the tag {}", neighbour.rank, tag);
  return {};
}

void write_lists(const TaggedLists& lists, Indices& words) {
  words.push_back(std::ssize(lists));
  for (const auto& [tag, list] : lists) {
    words.insert(words.end(), {tag, std::ssize(list)});
    words.insert(words.end(), list.begin(), list.end());
  }
}

TaggedLists read_lists(const std::int64_t*& word) {
  TaggedLists lists;
  for (std::int64_t remaining = *word++; remaining > 0; --remaining) {
    lists.emplace(static_cast<int>(word[0]),
                  std::span(word + 2, static_cast<std::size_t>(word[1])));
    word += 2 + word[1];
  }
  return lists;
}

std::string disagreement(const TaggedLists& sent, int sender, const TaggedLists& received) {
  auto out = sent.begin();
  auto in = received.begin();
  for (; out != sent.end() || in != received.end(); ++out, ++in) {
    const bool has_out = out != sent.end() && (in == received.end() || out->first <= in->first);
    const bool has_in = in != received.end() && (out == sent.end() || in->first <= out->first);
    const std::size_t out_count = has_out ? out->second.size() : 0;
    const std::size_t in_count = has_in ? in->second.size() : 0;
    if (out_count != in_count) {
      return fmt::format("it receives {} entries from rank {} with tag {}, but that rank sends {}",
                         in_count, sender, (has_out ? out : in)->first, out_count);
    }
  }
  return {};
}

Indices joined(const TaggedLists& lists) {
  Indices indices;
  for (const auto& [tag, list] : lists) append_indices(indices, list);
  return indices;
}

void survey_entries(const Comm& comm, AgreedLists& result, CallSite site) {
  Indices sent;
  Indices received;
  for (const NeighbourLists& link : result.links) {
    append_indices(sent, link.send);
    append_indices(received, link.receive);
  }
  sort_runs(sent);
  sort_runs(received);
  result.entries =
      std::max(sent.empty() ? 0 : sent.back() + 1, received.empty() ? 0 : received.back() + 1);
  Indices in_both;
  std::ranges::set_intersection(sent, received, std::back_inserter(in_both));
  result.sends_received = !in_both.empty();
  const bool twice = std::ranges::adjacent_find(received) != received.end();
  const int lowest = comm.allreduce(twice ? comm.rank() : comm.size(), min, site);
  if (lowest != comm.size()) result.receives_twice = lowest;
}

}  // namespace

AgreedLists agree_on_lists(const Comm& comm, std::span<const Neighbour> neighbours, CallSite site) {
  std::string fault;
  std::map<int, ListPair> mine;
  for (const Neighbour& n : neighbours) {
    if (n.rank == no_rank) continue;
    fault = fault_in(n, comm.size());
    if (!fault.empty()) break;
    if (!n.send.empty()) mine[n.rank].send.emplace(n.send_tag.value, n.send);
    if (!n.receive.empty()) mine[n.rank].receive.emplace(n.receive_tag.value, n.receive);
  }
  throw_together(comm, "Exchange", fault, site);

  std::map<int, Indices> outgoing;
  for (const auto& [rank, lists] : mine) {
    write_lists(lists.send, outgoing[rank]);
    write_lists(lists.receive, outgoing[rank]);
  }
  const std::map<int, Indices> incoming = sparse_exchange(comm, outgoing, site);
  std::map<int, ListPair> theirs;
  for (const auto& [rank, words] : incoming) {
    const std::int64_t* word = words.data();
    theirs[rank].send = read_lists(word);
    theirs[rank].receive = read_lists(word);
    mine.try_emplace(rank);
  }

  AgreedLists result;
  for (const auto& [rank, lists] : mine) {
    const ListPair& paired = theirs[rank];
    if (fault.empty()) fault = disagreement(paired.send, rank, lists.receive);
    result.links.push_back({rank, joined(lists.send), joined(lists.receive), joined(paired.receive),
                            joined(paired.send)});
  }
  throw_together(comm, "Exchange", fault, site);
  survey_entries(comm, result, site);
  return result;
}

}  // namespace weft::detail::halo
