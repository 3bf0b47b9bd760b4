#include "mpi/lane.hpp"

#include <utility>

namespace weft::detail {

Lane::Lane(MpiComm comm, bool probes)
    : comm_(std::move(comm)), buffers_(std::make_unique_for_overwrite<Buffers>()), probes_(probes) {
  requests_.fill(MPI_REQUEST_NULL);
  for (std::size_t i = 0; i < depth && !probes; ++i) {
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

bool Lane::has_probed() {
  if (requests_[0] != MPI_REQUEST_NULL) return true;
  int found = 0;
  MPI_Message message{};
  check_mpi(
      MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_.get(), &found, &message, MPI_STATUS_IGNORE),
      "MPI_Improbe");
  if (found == 0) return false;
  check_mpi(
      MPI_Imrecv((*buffers_)[0].data(), max_packet_bytes, MPI_BYTE, &message, requests_.data()),
      "MPI_Imrecv");
  return true;
}

std::optional<Lane::Received> Lane::receive() {
  if (probes_) {
    if (!has_probed()) return std::nullopt;
  } else if (lent_) {
    check_mpi(MPI_Start(&requests_[oldest_]), "MPI_Start");
    oldest_ = (oldest_ + 1) % depth;
    lent_ = false;
  }
  int done = 0;
  MPI_Status status{};
  check_mpi(MPI_Test(&requests_[oldest_], &done, &status), "MPI_Test");
  if (done == 0) return std::nullopt;
  lent_ = true;

  return Received{status.MPI_SOURCE,
                  status.MPI_TAG,
                  {(*buffers_)[oldest_].data(), static_cast<std::size_t>(bytes_in(status))}};
}

bool loses_wildcard_receives(std::string_view library) {
  const std::size_t device = library.find("ch4:");
  return device != std::string_view::npos &&
         library.substr(device, library.find('\n', device) - device).find("ucx") !=
             std::string_view::npos;
}

}  // namespace weft::detail
