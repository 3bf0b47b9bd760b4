#include "mpi/transport/lane.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

Lane::Lane(const MpiComm& processes, Probing probing)
    : comm_(MpiComm::duplicate(processes.get())),
      long_packets_(MpiComm::duplicate(processes.get())),
      sends_markers_(!probing.everywhere),
      buffers_(std::make_unique_for_overwrite<Buffers>()),
      probes_(probing.here) {
  requests_.fill(MPI_REQUEST_NULL);
  for (std::size_t i = 0; i < depth && !probes_; ++i) {
    check_mpi(MPI_Recv_init((*buffers_)[i].data(), max_packet_bytes, MPI_BYTE, MPI_ANY_SOURCE,
                            MPI_ANY_TAG, comm_.get(), &requests_[i]),
              "MPI_Recv_init");
    check_mpi(MPI_Start(&requests_[i]), "MPI_Start");
  }
}

// Every packet has been received by now, so a failure here loses nothing.
Lane::~Lane() {
  if (probes_) {
    MPI_Wait(requests_.data(), MPI_STATUS_IGNORE);
    return;
  }
  for (std::size_t i = 0; i < depth; ++i) {
    if (i != oldest_ || !lent_) {
      MPI_Cancel(&requests_[i]);
      MPI_Wait(&requests_[i], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests_[i]);
  }
}

MPI_Request Lane::send(int to, int tag, std::span<const std::byte> bytes, bool attended) const {
  MPI_Comm comm = comm_.get();
  MPI_Request request{};
  if (!attended && length(bytes) > short_message_bytes && sends_markers_) {
    check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, to, own_tag, comm, &request), "MPI_Isend");
    check_mpi(MPI_Request_free(&request), "MPI_Request_free");
    comm = long_packets_.get();
  }
  check_mpi(
      MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag, comm, &request),
      "MPI_Isend");
  return request;
}

MPI_Request Lane::say_goodbye(int to) const {
  static constexpr std::byte not_a_marker{};
  MPI_Request request{};
  check_mpi(MPI_Issend(&not_a_marker, 1, MPI_BYTE, to, own_tag, comm_.get(), &request),
            "MPI_Issend");
  return request;
}

// The status must have been zero before MPI filled it. `MPI_Get_count` divides, which is a tenth of
// a short receive. It reads only the status's hidden fields, so it is asked only when those change.
// They are compared word by word, as MPI wrote them.
int Lane::bytes_in(const MPI_Status& status) {
  bool is_same = counted_bytes_ >= 0;
#pragma GCC unroll 16
  for (std::size_t at = 0; at < sizeof(status); at += sizeof(int)) {
    if (at == offsetof(MPI_Status, MPI_SOURCE) || at == offsetof(MPI_Status, MPI_TAG) ||
        at == offsetof(MPI_Status, MPI_ERROR)) {
      continue;
    }
    is_same =
        is_same && read_unaligned<int>(reinterpret_cast<const std::byte*>(&status) + at) ==
                       read_unaligned<int>(reinterpret_cast<const std::byte*>(&counted_) + at);
  }
  if (!is_same) {
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &counted_bytes_), "MPI_Get_count");
    counted_ = status;
  }
  return counted_bytes_;
}

bool Lane::probe() {
  lent_ = false;
  int found = 0;
  MPI_Message message{};
  MPI_Status status{};
  check_mpi(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_.get(), &found, &message, &status),
            "MPI_Improbe");
  if (found == 0) return false;
  const int bytes = bytes_in(status);
  std::byte* data = (*buffers_)[0].data();
  MPI_Request* request = requests_.data();
  if (bytes > short_message_bytes) {
    Delayed& delayed = backlogs_[status.MPI_SOURCE].emplace_back();
    delayed.memory = PooledBytes(pool_, bytes);
    data = delayed.memory.data();
    request = &delayed.request;
  }
  check_mpi(MPI_Imrecv(data, bytes, MPI_BYTE, &message, request), "MPI_Imrecv");
  return true;
}

bool Lane::next_in_ring(Received& packet) {
  if (lent_) {
    check_mpi(MPI_Start(&requests_[oldest_]), "MPI_Start");
    oldest_ = (oldest_ + 1) % depth;
    lent_ = false;
  }
  int done = 0;
  MPI_Status status{};
  check_mpi(MPI_Test(&requests_[oldest_], &done, &status), "MPI_Test");
  if (done == 0) return false;
  lent_ = true;
  packet = {status.MPI_SOURCE, status.MPI_TAG,
            bytes_at((*buffers_)[oldest_].data(), bytes_in(status))};
  return true;
}

bool Lane::receive(Received& packet) {
  while (true) {
    if (!backlogs_.empty()) [[unlikely]] {
      if (next_in_backlogs(packet)) return true;
    }
    if (probes_ && requests_[0] == MPI_REQUEST_NULL) {
      if (!probe()) return false;
      if (requests_[0] == MPI_REQUEST_NULL) continue;  // It is in a backlog.
    }
    if (!next_in_ring(packet)) return false;
    if ((packet.tag != own_tag || packet.bytes.size() > 1) &&
        (backlogs_.empty() || !backlogs_.contains(packet.source))) [[likely]] {
      return true;
    }
    delay(packet);
  }
}

void Lane::delay(const Received& packet) {
  if (packet.tag == own_tag && packet.bytes.size() == 1) return;  // A goodbye.
  Delayed& delayed = backlogs_[packet.source].emplace_back();
  if (packet.tag == own_tag && packet.bytes.empty()) {
    delayed.memory = PooledBytes(pool_, max_packet_bytes);
    check_mpi(MPI_Irecv(delayed.memory.data(), max_packet_bytes, MPI_BYTE, packet.source,
                        MPI_ANY_TAG, long_packets_.get(), &delayed.request),
              "MPI_Irecv");
    return;
  }
  delayed.memory = PooledBytes(pool_, length(packet.bytes));
  delayed.tag = packet.tag;
  delayed.bytes = static_cast<int>(packet.bytes.size());
  copy_host(delayed.memory.data(), packet.bytes.data(), delayed.bytes);
}

bool Lane::next_in_backlogs(Received& packet) {
  for (auto backlog = backlogs_.begin(); backlog != backlogs_.end(); ++backlog) {
    Delayed& first = backlog->second.front();
    if (first.request != MPI_REQUEST_NULL) {
      int done = 0;
      MPI_Status status{};
      check_mpi(MPI_Test(&first.request, &done, &status), "MPI_Test");
      if (done == 0) continue;
      first.tag = status.MPI_TAG;
      first.bytes = bytes_in(status);
    }
    lent_from_backlog_ = std::move(first.memory);
    packet = {backlog->first, first.tag, bytes_at(lent_from_backlog_.data(), first.bytes)};
    backlog->second.pop_front();
    if (backlog->second.empty()) backlogs_.erase(backlog);
    return true;
  }
  return false;
}

bool should_probe(std::string_view library, bool has_peers_on_node) {
  // Cray's MPICH does not name its device, and usually runs on OFI.
  if (library.find("CRAY MPICH") != std::string_view::npos) return has_peers_on_node;
  const std::size_t device = library.find("ch4:");
  if (device == std::string_view::npos) return false;
  const std::string_view networks = library.substr(device, library.find('\n', device) - device);
  return has_peers_on_node || networks.find("ucx") != std::string_view::npos;
}

}  // namespace weft::detail
