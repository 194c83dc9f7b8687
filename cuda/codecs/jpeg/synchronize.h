#pragma once

#include "cuda/codecs/jpeg/piece_reader.h"

// Finds each piece's true entry. A reader that starts at a wrong point soon falls in step with the codes, but
// takes far longer to fall in step with the blocks of a unit. So each piece is first read from a guess for
// each block, and most pieces then need only choose the guess that fits the exit before them.
namespace pipeline::device_jpeg {

inline constexpr std::uint32_t kGuesses = 6;
inline constexpr std::uint32_t kRunUpBytes = 3 * kPieceBytes;
inline constexpr std::uint32_t kGroupPieces = 256;

// The pieces that one block of threads settles.
struct Group {
  Tally total;
  Tally before;
  Border first_exit;  // As it was settled from a guess.
};

struct SettledPiece {
  Passage passage;
  Tally before;  // Within its group.
};

// What the kernels know of a scan so far.
struct Findings {
  PIPELINE_HD Tally tally_before(std::uint32_t piece) const {
    return groups[piece / kGroupPieces].before + pieces[piece].before;
  }

  Passage* guesses;
  SettledPiece* pieces;
  Group* groups;
  std::uint32_t* is_refused;
};

struct GuessEntries {
  static constexpr std::uint32_t kPieces = 32;
  static constexpr int kThreads = kPieces * kGuesses;
  using Shared = PieceReader<kPieces, kRunUpBytes>;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& reader) const {
    const std::uint32_t first = block.index() * kPieces;
    block.each_thread([&](int thread) { reader.load<kThreads>(scan, first, thread); });
    block.each_thread([&](int thread) {
      const std::uint32_t piece = first + thread / kGuesses;
      const std::uint32_t guess = thread % kGuesses;
      if (piece >= scan.piece_count) return;
      const std::uint32_t begin = scan.pieces[piece].begin;
      const std::uint32_t known = scan.pieces[scan.pieces[piece].interval_start].begin;
      Cursor cursor = {known};
      if (begin - known > 8 * kRunUpBytes)
        cursor = {begin - 8 * kRunUpBytes + guess / scan.unit_blocks, guess % scan.unit_blocks};
      reader.read(scan, cursor, begin, Skim());
      const Passage passage = reader.pass_through(scan, piece, cursor.border(begin));
      findings.guesses[piece * kGuesses + guess] = passage;
      if (guess == 0) findings.pieces[piece].passage = passage;
    });
  }

  Scan scan;
  Findings findings;
};

struct Settling {
  PieceReader<kGroupPieces> reader;
  Border entries[kGroupPieces + 1];
  Tally tallies[kGroupPieces + 1];
  std::uint32_t next_group;
};

// Makes each piece of a group enter as the one before it exits. Returns the rounds of reading that it took.
// Each round, and each step between them, makes at least one more piece final.
template <typename Block>
PIPELINE_PHASED std::uint32_t settle(Block& block, Settling& shared, const Scan& scan,
                                     const Findings& findings, std::uint32_t group, Border entry) {
  struct Own {
    Passage passage;
    Passage guesses[kGuesses];
    bool follows;  // Its entry depends on the piece before.
  };
  const std::uint32_t first = group * kGroupPieces;
  auto own = block.template per_thread<Own>();
  const auto is_unsettled = [&](int thread) {
    return own[thread].follows && own[thread].passage.entry != shared.entries[thread];
  };
  const auto take_guess = [&](int thread) {
    if (!is_unsettled(thread)) return false;
    PIPELINE_UNROLL
    for (const Passage& guess : own[thread].guesses) {
      if (guess.entry == shared.entries[thread]) own[thread].passage = guess;
    }
    return !is_unsettled(thread);
  };

  block.each_thread([&](int thread) {
    const std::uint32_t piece = first + thread;
    if (thread == 0) shared.entries[0] = entry;
    if (piece >= scan.piece_count) return;
    own[thread].passage = findings.pieces[piece].passage;
    own[thread].follows = scan.pieces[piece].interval_start != piece;
    PIPELINE_UNROLL
    for (std::uint32_t i = 0; i < kGuesses; ++i)
      own[thread].guesses[i] = findings.guesses[piece * kGuesses + i];
  });
  std::uint32_t rounds = 0;
  for (;; ++rounds) {
    do {
      block.each_thread([&](int thread) { shared.entries[thread + 1] = own[thread].passage.exit; });
    } while (block.any_thread(take_guess));
    if (!block.any_thread(is_unsettled)) break;
    if (rounds == 0)
      block.each_thread([&](int thread) { shared.reader.load<kGroupPieces>(scan, first, thread); });
    block.each_thread([&](int thread) {
      if (is_unsettled(thread))
        own[thread].passage = shared.reader.pass_through(scan, first + thread, shared.entries[thread]);
    });
  }

  block.each_thread([&](int thread) { shared.tallies[thread] = own[thread].passage.tally; });
  exclusive_sums<kGroupPieces>(block, shared.tallies);
  block.each_thread([&](int thread) {
    if (first + thread < scan.piece_count)
      findings.pieces[first + thread] = {own[thread].passage, shared.tallies[thread]};
    if (thread == 0) findings.groups[group].total = shared.tallies[kGroupPieces];
  });
  return rounds;
}

// All groups side by side: first each from a guess, and then from where the one before came out that time.
struct SettleGroups {
  static constexpr int kThreads = kGroupPieces;
  using Shared = Settling;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const std::uint32_t group = block.index();
    const Border own = findings.pieces[group * kGroupPieces].passage.entry;
    const Border entry = is_first_time || group == 0 ? own : findings.groups[group - 1].first_exit;
    if (!is_first_time && entry == own) return;
    settle(block, shared, scan, findings, group, entry);
    if (is_first_time)
      block.first_thread([&] { findings.groups[group].first_exit = shared.entries[kThreads]; });
  }

  Scan scan;
  Findings findings;
  bool is_first_time;
};

// One block. It settles in turn the groups that still do not fit, which are rare, and sums up all groups.
struct JoinGroups {
  static constexpr int kThreads = kGroupPieces;
  using Shared = Settling;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const std::uint32_t groups = divide_up(scan.piece_count, kGroupPieces);
    // Past this, the host would be about as quick.
    const std::uint32_t max_rounds = 2 * kGroupPieces + scan.piece_count / 16;
    std::uint32_t rounds = 0;
    Tally before = 0;
    for (std::uint32_t first = 0; first < groups; first += kThreads) {
      const auto note_misfit = [&](int thread) {
        if (first + thread >= groups || fits(first + thread)) return false;
        atomic_min(&shared.next_group, first + thread);
        return true;
      };
      while (rounds < max_rounds) {
        block.first_thread([&] { shared.next_group = groups; });
        if (!block.any_thread(note_misfit)) break;
        const std::uint32_t group = shared.next_group;
        rounds += 1 + settle(block, shared, scan, findings, group, entry_of(group));
      }
      block.each_thread([&](int thread) {
        shared.tallies[thread] = first + thread < groups ? findings.groups[first + thread].total : 0;
      });
      exclusive_sums<kThreads>(block, shared.tallies);
      block.each_thread([&](int thread) {
        if (first + thread < groups) findings.groups[first + thread].before = before + shared.tallies[thread];
      });
      before += shared.tallies[kThreads];
    }
    if (rounds >= max_rounds) block.first_thread([&] { *findings.is_refused = 1; });
  }

  PIPELINE_HD Border entry_of(std::uint32_t group) const {
    return findings.pieces[group * kGroupPieces - 1].passage.exit;
  }

  PIPELINE_HD bool fits(std::uint32_t group) const {
    const std::uint32_t piece = group * kGroupPieces;
    return scan.pieces[piece].interval_start == piece ||
           findings.pieces[piece].passage.entry == entry_of(group);
  }

  Scan scan;
  Findings findings;
};

}  // namespace pipeline::device_jpeg
