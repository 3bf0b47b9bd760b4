#include "lib/halo/host_move.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <type_traits>
#include <utility>

#include "runtime/interface/layouts.hpp"

namespace weft::detail::halo {
namespace {

template <std::int64_t bytes>
using FixedSize = std::integral_constant<std::int64_t, bytes>;

std::int64_t index_at(const std::int64_t* indices, std::int64_t i) {
  return indices != nullptr ? indices[i] : i;
}

struct Copy {
  void operator()(std::byte* to, const std::byte* from, std::int64_t bytes) const {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
};

}  // namespace

HostMove::HostMove(const std::int64_t* to_indices, const std::int64_t* from_indices,
                   std::int64_t count)
    : to_indices_(to_indices), from_indices_(from_indices), count_(count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t to = index_at(to_indices, i);
    const std::int64_t from = index_at(from_indices, i);
    if (i > 0) {
      const std::int64_t to_step = to - index_at(to_indices, i - 1);
      const std::int64_t from_step = from - index_at(from_indices, i - 1);
      if (to_step != 1 || from_step != 1) ++stretches_;
      Run& run = runs_.back();
      if (run.count == 1 || (run.to_step == to_step && run.from_step == from_step)) {
        ++run.count;
        run.to_step = to_step;
        run.from_step = from_step;
        continue;
      }
    }
    runs_.push_back({.to = to, .from = from, .count = 1, .to_step = 1, .from_step = 1, .first = i});
  }
  constexpr std::int64_t shortest_useful_run = 6;
  if (std::ssize(runs_) * shortest_useful_run > count) runs_.clear();
  join_rows();
}

void HostMove::join_rows() {
  std::vector<Run> joined;
  for (const Run& row : runs_) {
    Run* run = joined.empty() ? nullptr : &joined.back();
    if (run != nullptr && run->count == row.count && run->to_step == row.to_step &&
        run->from_step == row.from_step) {
      if (run->rows == 1) {
        run->to_pitch = row.to - run->to;
        run->from_pitch = row.from - run->from;
      }
      if (row.to == run->to + run->rows * run->to_pitch &&
          row.from == run->from + run->rows * run->from_pitch) {
        ++run->rows;
        continue;
      }
    }
    joined.push_back(row);
  }
  runs_ = std::move(joined);
}

template <class Size, class Move>
void HostMove::visit(std::byte* to, const std::byte* from, Size entry_bytes, const Part& part,
                     Move move) const {
  // Members are copied first, since a store through a byte pointer might have changed them.
  const std::int64_t* to_indices = to_indices_;
  const std::int64_t* from_indices = from_indices_;
  for (std::int64_t i = part.begin; i < part.end; ++i) {
    move(to + index_at(to_indices, i) * entry_bytes, from + index_at(from_indices, i) * entry_bytes,
         entry_bytes);
  }
  for (const Run& listed : part.runs) {
    const Run run = listed;
    const auto for_each_row = [&](auto move_row) {
      for (std::int64_t row = 0; row < run.rows; ++row) {
        move_row(to + (run.to + row * run.to_pitch) * entry_bytes,
                 from + (run.from + row * run.from_pitch) * entry_bytes);
      }
    };
    if (run.to_step == 1 && run.from_step == 1) {
      if constexpr (std::is_same_v<Move, Copy>) {
        copy_rows({to + run.to * entry_bytes, from + run.from * entry_bytes, run.rows,
                   run.count * entry_bytes, run.to_pitch * entry_bytes,
                   run.from_pitch * entry_bytes});
      } else {
        for_each_row([&](std::byte* target, const std::byte* source) {
          move(target, source, run.count * entry_bytes);
        });
      }
      continue;
    }
    for_each_row([&](std::byte* target, const std::byte* source) {
      for (std::int64_t i = 0; i < run.count; ++i) {
        move(target + i * run.to_step * entry_bytes, source + i * run.from_step * entry_bytes,
             entry_bytes);
      }
    });
  }
}

void HostMove::copy(std::byte* to, const std::byte* from, std::int64_t entry_bytes) const {
  copy(to, from, entry_bytes, whole());
}

void HostMove::copy_part(std::byte* to, const std::byte* from, std::int64_t entry_bytes,
                         std::int64_t begin, std::int64_t end) const {
  if (runs_.empty()) return copy(to, from, entry_bytes, {{}, begin, end});
  while (begin < end) {
    // The next piece of a run: some of one row, or whole rows.
    Run piece = *std::prev(std::ranges::upper_bound(runs_, begin, {}, &Run::first));
    const std::int64_t row = (begin - piece.first) / piece.count;
    const std::int64_t column = (begin - piece.first) % piece.count;
    piece.to += row * piece.to_pitch + column * piece.to_step;
    piece.from += row * piece.from_pitch + column * piece.from_step;
    const std::int64_t count = std::min(piece.count - column, end - begin);
    piece.rows = count == piece.count ? std::min(piece.rows - row, (end - begin) / count) : 1;
    piece.count = count;
    copy(to, from, entry_bytes, {{&piece, 1}});
    begin += piece.rows * count;
  }
}

[[gnu::flatten, gnu::noinline]] void HostMove::copy(std::byte* to, const std::byte* from,
                                                    std::int64_t entry_bytes,
                                                    const Part& part) const {
  const Copy move;
  switch (entry_bytes) {
    case 4:
      return visit(to, from, FixedSize<4>{}, part, move);
    case 8:
      return visit(to, from, FixedSize<8>{}, part, move);
    case 16:
      return visit(to, from, FixedSize<16>{}, part, move);
    case 24:
      return visit(to, from, FixedSize<24>{}, part, move);
    default:
      return visit(to, from, entry_bytes, part, move);
  }
}

template <class T>
void HostMove::add_as(std::byte* to, const std::byte* from, std::int64_t entry_bytes) const {
  visit(to, from, entry_bytes, whole(),
        [](std::byte* target, const std::byte* source, std::int64_t bytes) {
          for (std::int64_t at = 0; at < bytes; at += std::int64_t{sizeof(T)}) {
            T total;
            T term;
            std::memcpy(&total, target + at, sizeof(T));
            std::memcpy(&term, source + at, sizeof(T));
            total = static_cast<T>(total + term);
            std::memcpy(target + at, &total, sizeof(T));
          }
        });
}

void HostMove::add(std::byte* to, const std::byte* from, std::int64_t entry_bytes,
                   ScalarType type) const {
  // Signed integers are added as unsigned ones, so that overflow wraps.
  switch (type) {
    case ScalarType::float32:
      return add_as<float>(to, from, entry_bytes);
    case ScalarType::float64:
      return add_as<double>(to, from, entry_bytes);
    case ScalarType::int8:
    case ScalarType::uint8:
      return add_as<std::uint8_t>(to, from, entry_bytes);
    case ScalarType::int16:
    case ScalarType::uint16:
      return add_as<std::uint16_t>(to, from, entry_bytes);
    case ScalarType::int32:
    case ScalarType::uint32:
      return add_as<std::uint32_t>(to, from, entry_bytes);
    default:
      return add_as<std::uint64_t>(to, from, entry_bytes);
  }
}

}  // namespace weft::detail::halo
