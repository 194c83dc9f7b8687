#include "runner/engine/admission.h"

#include <cstdint>
#include <vector>

#include "tests/support/catch.h"

namespace pipeline {
namespace {

using Indices = std::vector<std::size_t>;

bool never(std::size_t /*sequence*/) { return false; }

// Pulls and starts all that may be, with frames of this need.
Indices start_all(Admission& admission, const MemoryNeed& need, bool is_last) {
  Indices started;
  for (bool has_pulled = true; has_pulled;) {
    has_pulled = false;
    while (const auto sequence = admission.next_to_run()) started.push_back(*sequence);
    while (const auto sequence = admission.next_to_pull()) {
      admission.pulled(*sequence, need, is_last);
      has_pulled = true;
    }
  }
  return started;
}

void end_single(Admission& admission, std::size_t sequence) {
  REQUIRE(admission.frame_ended(sequence));
  admission.ended(sequence);
}

TEST_CASE("small files do not overtake a large one that waits") {
  Admission admission(3, {100, 8}, never);
  for (const std::size_t bytes : {10, 95, 10})
    admission.pulled(admission.next_to_pull().value_or(9), {bytes}, true);
  CHECK(admission.next_to_run() == 0U);
  CHECK_FALSE(admission.next_to_run());
  end_single(admission, 0);
  CHECK(admission.next_to_run() == 1U);
  CHECK_FALSE(admission.next_to_run());
  end_single(admission, 1);
  CHECK(admission.next_to_run() == 2U);
}

TEST_CASE("half as many files run after one has run out of memory") {
  Admission admission(100, {SIZE_MAX, 8}, never);
  REQUIRE(start_all(admission, {1}, true).size() == 8);
  REQUIRE(admission.frame_ended(0));
  REQUIRE(admission.retry_after_out_of_memory(0));
  for (std::size_t file = 1; file < 8; ++file) end_single(admission, file);
  REQUIRE(start_all(admission, {1}, true) == Indices{0});
  end_single(admission, 0);
  CHECK(start_all(admission, {1}, true).size() == 4);
}

TEST_CASE("a sequence holds its own bytes between frames, and goes on although they fill the budget") {
  Admission admission(2, {100, 8}, never);
  const MemoryNeed need{.frame = 10, .sequence = 95};
  CHECK(start_all(admission, need, false) == Indices{0});
  REQUIRE_FALSE(admission.frame_ended(0));
  CHECK(start_all(admission, need, true) == Indices{0});
  REQUIRE_FALSE(admission.frame_ended(0));
  CHECK(start_all(admission, need, true) == Indices{0});
  REQUIRE(admission.frame_ended(0));
  CHECK_FALSE(admission.next_to_run());
  admission.ended(0);
  CHECK(admission.next_to_run() == 1U);
}

TEST_CASE("long sequences share the frames in flight in turn") {
  Admission admission(5, {SIZE_MAX, 6, 2}, [](std::size_t) { return true; });
  CHECK(start_all(admission, {1}, false) == Indices{0, 1, 0, 1, 0, 1});
}

}  // namespace
}  // namespace pipeline
