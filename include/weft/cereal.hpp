#pragma once

// Messages and collectives of any type that cereal can serialise. Include cereal's header for each
// container too, such as <cereal/types/map.hpp>. Nothing else in Weft needs cereal.

#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cereal/archives/binary.hpp>

#include <weft/comm.hpp>
#include <weft/error.hpp>

namespace weft {
namespace detail {

template <class T>
std::string serialized(const T& value) {
  std::ostringstream stream;
  {
    cereal::BinaryOutputArchive archive(stream);
    archive(value);
  }
  return std::move(stream).str();
}

template <class T>
T deserialized(std::string_view bytes, const char* call, int sender) {
  std::istringstream stream{std::string(bytes)};
  T value{};
  const auto refuse = [&](const std::string& cause) {
    throw UsageError(std::string(call) + ": the " + std::to_string(bytes.size()) +
                     " bytes from rank " + std::to_string(sender) +
                     " are not a value of this type: " + cause);
  };
  try {
    cereal::BinaryInputArchive archive(stream);
    archive(value);
  } catch (const std::exception& error) {
    refuse(error.what());
  }
  if (stream.peek() != std::istringstream::traits_type::eof()) refuse("some are left over");
  return value;
}

template <class T>
std::vector<T> deserialized(const Gathered<char>& all, const char* call) {
  std::vector<T> values;
  const char* next = all.data.data();
  for (const std::int64_t count : all.counts) {
    values.push_back(deserialized<T>({next, static_cast<std::size_t>(count)}, call,
                                     static_cast<int>(values.size())));
    next += count;
  }
  return values;
}

}  // namespace detail

template <class T>
void send_serialized(const Comm& comm, const T& value, int destination, Tag tag = {},
                     CallSite site = CallSite::here()) {
  comm.send(detail::serialized(value), destination, tag, site);
}

/// From `no_rank` it returns `T{}`.
template <class T>
[[nodiscard]] T recv_serialized(const Comm& comm, int source, Tag tag = {},
                                Status* status = nullptr, CallSite site = CallSite::here()) {
  Status received;
  const std::vector<char> bytes = comm.recv_vector<char>(source, tag, &received, site);
  if (status != nullptr) *status = received;
  if (source == no_rank) return T{};
  return detail::deserialized<T>({bytes.data(), bytes.size()}, "recv_serialized", received.source);
}

/// Every rank's `value` becomes the root's.
template <class T>
void broadcast_serialized(const Comm& comm, T& value, int root, CallSite site = CallSite::here()) {
  const bool is_root = comm.rank() == root;
  const std::string bytes =
      comm.broadcast_string(is_root ? detail::serialized(value) : std::string(), root, site);
  if (!is_root) value = detail::deserialized<T>(bytes, "broadcast_serialized", root);
}

/// The values in rank order at the root, and nothing elsewhere.
template <class T>
[[nodiscard]] std::vector<T> gather_serialized(const Comm& comm, const T& value, int root,
                                               CallSite site = CallSite::here()) {
  return detail::deserialized<T>(comm.gatherv(detail::serialized(value), root, site),
                                 "gather_serialized");
}

template <class T>
[[nodiscard]] std::vector<T> allgather_serialized(const Comm& comm, const T& value,
                                                  CallSite site = CallSite::here()) {
  return detail::deserialized<T>(comm.allgatherv(detail::serialized(value), site),
                                 "allgather_serialized");
}

}  // namespace weft
