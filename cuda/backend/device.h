#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

#include "cuda/backend/constant_cache.h"
#include "cuda/runtime/owners.h"

namespace pipeline {

// What the streams of one device share: its pool, and a budget that they take turns in.
class Device {
 public:
  Device(int index, std::size_t memory_cap, bool is_only_one = true)
      : index_(index), is_only_one_(is_only_one), capacity_(memory_cap) {}

  // Makes the device current on this thread. The first call creates the context, and the rest is valid after
  // it.
  void attach();
  // Before attach(), which otherwise makes all threads of the process sleep when they wait for the device.
  void keep_callers_flags() { sets_flags_ = false; }
  // Before attach(). Kernels then tile as they do on a card with no more than this for a block.
  void cap_shared_memory(std::size_t bytes) { shared_memory_limit_ = bytes; }

  int index() const { return index_; }
  // Of its backend. Otherwise the next job may run on another, so results cannot stay here.
  bool is_only_one() const { return is_only_one_; }
  std::string name() const { return "cuda:" + std::to_string(index_); }
  cudaMemPool_t pool() const { return pool_.get(); }
  std::size_t shared_memory_limit() const { return shared_memory_limit_; }
  ConstantCache& constants() { return constants_; }
  std::size_t capacity() const { return capacity_; }
  // Beside capacity(), the streams together may keep this much idle, and hold as much in decoded batches.
  std::size_t spare_bytes() const { return capacity_ / 25; }

  // Waits, first come first served, until `bytes` of capacity() are free, and holds them.
  class Reservation {
   public:
    Reservation(Device& device, std::size_t bytes);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

   private:
    Device& device_;
    std::size_t bytes_;
  };

 private:
  int index_;
  bool is_only_one_;
  bool sets_flags_ = true;
  std::size_t capacity_;
  std::size_t shared_memory_limit_ = SIZE_MAX;
  MemoryPool pool_;
  ConstantCache constants_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t reserved_ = 0;
  std::uint64_t tickets_ = 0;
  std::uint64_t served_ = 0;
};

}  // namespace pipeline
