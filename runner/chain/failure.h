#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "runner/chain/backend.h"

namespace pipeline {

// Inside a backend a failure is an exception; it leaves as Job::failure.
class JobError : public std::runtime_error {
 public:
  JobError(JobFailure::Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  JobFailure::Kind kind() const { return kind_; }

 private:
  JobFailure::Kind kind_;
};

void throw_if_cancelled(const Job& job);

// Runs `work`, and returns whatever it throws.
std::optional<JobFailure> failure_of(const std::function<void()>& work);

// Runs `work`, and turns whatever it throws into job.failure.
void record_failure(Job& job, const std::function<void()>& work);

}  // namespace pipeline
