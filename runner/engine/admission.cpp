#include "runner/engine/admission.h"

#include <algorithm>

namespace pipeline {

Admission::Admission(std::size_t files, std::size_t budget_bytes, std::size_t max_in_flight)
    : files_(files),
      budget_bytes_(budget_bytes),
      max_in_flight_(max_in_flight),
      running_limit_(max_in_flight) {}

void Admission::allow(std::size_t max_in_flight) {
  if (max_in_flight <= max_in_flight_) return;
  if (running_limit_ == max_in_flight_) running_limit_ = max_in_flight;
  max_in_flight_ = max_in_flight;
}

std::optional<std::size_t> Admission::next_to_open() {
  if (stopped_) return std::nullopt;
  if (!to_reopen_.empty()) {
    const std::size_t file = to_reopen_.front();
    to_reopen_.pop_front();
    return file;
  }
  if (next_file_ == files_ || flights_.size() >= max_in_flight_) return std::nullopt;
  flights_.emplace(next_file_, Flight());
  return next_file_++;
}

void Admission::opened(std::size_t file, std::size_t bytes) {
  flights_.at(file).bytes = bytes;
  waiting_.push_back(file);
}

std::optional<std::size_t> Admission::next_to_run() {
  if (waiting_.empty()) return std::nullopt;
  const std::size_t file = waiting_.front();
  Flight& flight = flights_.at(file);
  const bool alone = flight.limit_before_retry != 0;
  const bool fits = running_bytes_ <= budget_bytes_ && flight.bytes <= budget_bytes_ - running_bytes_;
  if (running_ > 0 && (alone || running_alone_ || running_ >= running_limit_ || !fits)) return std::nullopt;
  waiting_.pop_front();
  flight.running = true;
  running_alone_ = alone;
  ++running_;
  running_bytes_ += flight.bytes;
  return file;
}

Admission::Flight Admission::remove(std::size_t file) {
  const Flight flight = flights_.at(file);
  flights_.erase(file);
  if (flight.running) {
    --running_;
    running_bytes_ -= flight.bytes;
    running_alone_ = false;
  }
  return flight;
}

void Admission::ended(std::size_t file) {
  remove(file);
  // The shortage may have been another program's, so the limit creeps back.
  constexpr std::size_t kFilesPerStep = 64;
  if (++ended_since_limit_changed_ >= kFilesPerStep && running_limit_ < max_in_flight_) {
    ++running_limit_;
    ended_since_limit_changed_ = 0;
  }
}

bool Admission::retry_after_out_of_memory(std::size_t file) {
  const Flight flight = remove(file);
  if (flight.limit_before_retry != 0) {
    // The file was too large, so the others were not too many.
    running_limit_ = std::max(running_limit_, flight.limit_before_retry);
    return false;
  }
  flights_[file].limit_before_retry = running_limit_;
  to_reopen_.push_back(file);
  running_limit_ = std::max<std::size_t>(1, std::min(running_limit_, running_ + 1) / 2);
  ended_since_limit_changed_ = 0;
  return true;
}

void Admission::stop() { stopped_ = true; }

}  // namespace pipeline
