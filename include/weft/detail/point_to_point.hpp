#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/detail/refusals.hpp>
#include <weft/request.hpp>
#include <weft/status.hpp>

namespace weft {
class RunQueue;
}

namespace weft::detail {

enum class SendMode : std::uint8_t { standard, synchronous };

/// The identity and message calls of `Comm` and `Comm::on(queue)`.
class WEFT_API PointToPoint {
 public:
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// Returns once `data` may be reused, which for a large message is after it is matched.
  template <class In>
  void send(In&& data, int destination, Tag tag = {}, CallSite site = CallSite::here()) const {
    send_bytes(as_input<In>(data), destination, tag, SendMode::standard, site);
  }
  /// Returns only after a receive has matched the message.
  template <class In>
  void ssend(In&& data, int destination, Tag tag = {}, CallSite site = CallSite::here()) const {
    send_bytes(as_input<In>(data), destination, tag, SendMode::synchronous, site);
  }
  template <class In>
  Request isend(In&& data, int destination, Tag tag = {}, CallSite site = CallSite::here()) const {
    return Request(
        isend_bytes(as_lasting_input<In>(data), destination, tag, SendMode::standard, site));
  }
  template <class In>
  Request issend(In&& data, int destination, Tag tag = {}, CallSite site = CallSite::here()) const {
    return Request(
        isend_bytes(as_lasting_input<In>(data), destination, tag, SendMode::synchronous, site));
  }

  /// The message may be shorter than `data`. A longer one throws `TruncationError`.
  template <class Out>
  Status recv(Out&& data, int source, Tag tag = {}, CallSite site = CallSite::here()) const {
    return recv_bytes(as_output<Out>(data), source, tag, site);
  }
  template <class Out>
  Request irecv(Out&& data, int source, Tag tag = {}, CallSite site = CallSite::here()) const {
    return Request(irecv_bytes(as_output<Out>(data), source, tag, site));
  }

  /// `input` may be `output`. Any other overlap throws.
  template <class In, class Out>
  Status sendrecv(In&& input, int destination, Out&& output, int source, Tag send_tag = {},
                  Tag recv_tag = {}, CallSite site = CallSite::here()) const {
    return sendrecv_bytes(as_input<In>(input), destination, as_output<Out, In>(output), source,
                          send_tag, recv_tag, site);
  }

  [[nodiscard]] Status probe(int source, Tag tag = {}, CallSite site = CallSite::here()) const;
  [[nodiscard]] std::optional<Status> iprobe(int source, Tag tag = {},
                                             CallSite site = CallSite::here()) const;
  Message mprobe(int source, Tag tag = {}, CallSite site = CallSite::here()) const;
  [[nodiscard]] std::optional<Message> improbe(int source, Tag tag = {},
                                               CallSite site = CallSite::here()) const;

  /// Receives a probed message, and leaves `message` empty.
  template <class Out>
  Status recv(Out&& data, Message& message, CallSite site = CallSite::here()) const {
    return irecv(data, message, site).wait(site);
  }
  template <class Out>
  Status recv(Out&& data, Message&& message, CallSite site = CallSite::here()) const {
    return recv(data, message, site);
  }
  template <class Out>
  Request irecv(Out&& data, Message& message, CallSite site = CallSite::here()) const {
    return irecv_bytes(as_output<Out>(data), message, site);
  }
  template <class Out>
  Request irecv(Out&& data, Message&& message, CallSite site = CallSite::here()) const {
    return irecv(data, message, site);
  }

  /// Receives a message of any length. One that is not a whole number of `T` throws, and stays
  /// available to another receive.
  template <class T>
  [[nodiscard]] std::vector<T> recv_vector(int source, Tag tag = {}, Status* status = nullptr,
                                           CallSite site = CallSite::here()) const {
    Message message = mprobe_elements(source, tag, sizeof(T), site);
    std::vector<T> data(static_cast<std::size_t>(message.status().count<T>()));
    const Status received = recv(data, message, site);
    if (status != nullptr) *status = received;
    return data;
  }

 protected:
  friend struct MessageAccess;

  Communicator* communicator_ = nullptr;
  RunQueue* queue_ = nullptr;
  int rank_ = no_rank;
  int size_ = 0;

 private:
  // A pointer is returned in a register, so the caller builds its `Request` where it will stay.
  void send_bytes(const Buffer& data, int destination, Tag tag, SendMode mode,
                  const CallSite& site) const;
  Operation* isend_bytes(const Buffer& data, int destination, Tag tag, SendMode mode,
                         const CallSite& site) const;
  [[nodiscard]] Status recv_bytes(const Buffer& data, int source, Tag tag,
                                  const CallSite& site) const;
  Operation* irecv_bytes(const Buffer& data, int source, Tag tag, const CallSite& site) const;
  Request irecv_bytes(const Buffer& data, Message& message, CallSite site) const;
  [[nodiscard]] Status sendrecv_bytes(const Buffer& input, int destination, const Buffer& output,
                                      int source, Tag send_tag, Tag recv_tag, CallSite site) const;
  Message mprobe_elements(int source, Tag tag, std::int64_t element_bytes, CallSite site) const;

  // What the first four do when no fast path applies.
  void send_any(const Buffer& data, int destination, Tag tag, SendMode mode,
                const CallSite& site) const;
  Operation* isend_any(const Buffer& data, int destination, Tag tag, SendMode mode,
                       const CallSite& site) const;
  [[nodiscard]] Status recv_any(const Buffer& data, int source, Tag tag,
                                const CallSite& site) const;
  Operation* irecv_any(const Buffer& data, int source, Tag tag, const CallSite& site) const;
};

}  // namespace weft::detail
