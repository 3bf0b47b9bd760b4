#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include <weft/stats.hpp>

// A trace in the Trace Event Format: its head, the processes' parts with commas between, and its
// tail.
namespace weft::detail {

struct Inspection;

/// Takes text a little at a time, so that no trace is ever held whole.
using TextSink = std::function<void(std::string_view)>;

void write_trace_head(const TextSink& sink);
/// `origin_ns` is the trace's time zero, by this process's clock.
void write_trace_part(const Inspection& inspection, std::int64_t origin_ns, const TextSink& sink);
void write_trace_tail(std::span<const Stats> ranks, const TextSink& sink);

}  // namespace weft::detail
