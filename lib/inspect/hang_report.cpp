#include "lib/inspect/hang_report.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <set>

#include "lib/p2p/endpoint.hpp"
#include "lib/p2p/messages.hpp"

namespace weft::detail {
namespace {

constexpr int most_lines = 64;
constexpr std::size_t most_items_in_line = 6;

/// Joins the first few items, and counts the rest.
class ShortList {
 public:
  explicit ShortList(const char* separator) : separator_(separator) {}

  template <class Describe>
  void add(Describe describe) {
    if (++items_ <= most_items_in_line) text_ += (items_ > 1 ? separator_ : "") + describe();
  }
  [[nodiscard]] std::string text() const {
    return items_ <= most_items_in_line
               ? text_
               : fmt::format("{}{}{} more", text_, separator_, items_ - most_items_in_line);
  }

 private:
  const char* separator_;
  std::string text_;
  std::size_t items_ = 0;
};

std::string name_of(WorldRank rank) {
  return rank == any_world_rank ? "any rank" : fmt::format("rank {}", number(rank));
}

std::string describe_edge(const WaitForEdge& edge) {
  const Envelope& envelope = edge.envelope;
  const std::string peer = name_of(envelope.source);
  const std::string tag = is_for_collectives(envelope.context) ? "a message"
                          : envelope.tag == any_tag.value      ? "any tag"
                                                          : fmt::format("tag {}", envelope.tag);
  switch (edge.what) {
    case WaitForEdge::What::message:
      return fmt::format("{} from {}", tag, peer);
    case WaitForEdge::What::receive:
      return fmt::format("{} to receive {}", peer, tag);
    case WaitForEdge::What::partner:
      return fmt::format("{} to take part", peer);
    case WaitForEdge::What::transfer:
      break;
  }
  return fmt::format("a transfer with {} to end", peer);
}

}  // namespace

void HangReport::add(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  if (++lines_ <= most_lines) fmt::print(stderr, "weft: {}\n", line);
  if (lines_ == most_lines + 1)
    fmt::print(stderr, "weft: more ranks of this process are waiting\n");
}

std::string describe_wait(Endpoint& endpoint, bool has_returned, const Call& call,
                          const WaitForEdges& edges) {
  const int me = number(endpoint.world_rank());
  ShortList awaited(edges.any_will_do ? ", or " : ", and ");
  for (const WaitForEdge& edge : edges.items) awaited.add([&] { return describe_edge(edge); });

  const std::string origin = edges.started_by ? fmt::format(", on the {}{}", edges.started_by->name,
                                                            place_of(*edges.started_by))
                                              : "";
  std::string line =
      has_returned ? fmt::format("rank {} has returned, and waits for the other ranks", me)
                   : fmt::format("{}{}{}: rank {} waits{}{}", call.name, place_of(call), origin, me,
                                 edges.items.empty() ? "" : " for ", awaited.text());

  const Context context = edges.items.empty() || has_returned
                              ? Context::world
                              : for_messages(edges.items.front().envelope.context);
  if (const std::string unexpected = describe_unexpected(endpoint, context); !unexpected.empty())
    line += "; " + unexpected;
  if (context != Context::world)
    line += " [on a communicator other than the world; these are world ranks]";
  return line;
}

std::string describe_timeout(const Endpoint& endpoint) {
  return fmt::format("rank {} has waited for longer than WEFT_TIMEOUT, {} s",
                     number(endpoint.world_rank()),
                     endpoint.settings().timeout.value_or(std::chrono::seconds(0)).count());
}

std::string describe_unexpected(Endpoint& endpoint, Context expected) {
  ShortList list(", ");
  std::set<WorldRank> halo_senders;
  endpoint.matcher().arrivals().for_each([&](const UnexpectedMessage& message) {
    const Envelope& envelope = message.header.envelope;
    if (is_for_collectives(envelope.context)) return;
    const bool is_halo = message.header.type == halo_type;
    if (is_halo && !halo_senders.insert(envelope.source).second) return;
    list.add([&] {
      if (is_halo) return fmt::format("{} began a halo exchange", name_of(envelope.source));
      return fmt::format("{} sent tag {} ({} bytes{})", name_of(envelope.source), envelope.tag,
                         message_bytes(message.header, message.payload()),
                         envelope.context != expected ? ", on another communicator" : "");
    });
  });
  return list.text();
}

}  // namespace weft::detail
