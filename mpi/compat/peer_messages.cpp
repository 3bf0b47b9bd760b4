#include "mpi/compat/peer_messages.hpp"

#include <utility>

#include "mpi/compat/transfers.hpp"

namespace weft::detail::compat {
namespace {

struct PendingMessages final : Sequel {
  explicit PendingMessages(Pool& pool) : operations(&pool), types(&pool) {}

  Operation* next(MpiCall& call) override {
    if (operations.empty()) return then ? then->next(call) : nullptr;
    Operation* const last = operations.back();
    operations.pop_back();
    return last;
  }

  std::pmr::vector<Operation*> operations;
  std::pmr::vector<std::shared_ptr<const TypeObject>> types;
  std::unique_ptr<Sequel> then;
};

}  // namespace

void PeerMessages::run(RequestOut request, std::unique_ptr<Sequel> then) {
  const Context context = for_collectives(comm_.communicator->context());
  auto pending = std::make_unique<PendingMessages>(call_.pool());
  pending->then = std::move(then);
  for (const TransferArguments& transfer : transfers_) {
    Operation* const started =
        transfer.mode == TransferMode::receive
            ? start_any_receive(call_, comm_, context, transfer)
            : start_any_send(call_, comm_, context, transfer, Awaited::later);
    if (started == nullptr) continue;
    pending->operations.push_back(
        MessageAccess::for_request(*comm_.communicator, call_.origin, started));
    if (transfer.data.type->has_list())
      pending->types.push_back(transfer.data.type->shared_from_this());
  }

  RequestObject& made = RequestObject::make(call_, comm_);
  made.operation = pending->next(call_);
  made.sequel = std::move(pending);
  if (request.handle != nullptr) {
    *request.handle = made.handle;
  } else {
    made.finish(call_, MPI_STATUS_IGNORE);
  }
}

}  // namespace weft::detail::compat
