#include "runner/chain/failure.h"

#include <new>

namespace pipeline {

void throw_if_cancelled(const Job& job) {
  if (job.cancelled != nullptr && job.cancelled->load())
    throw JobError(JobFailure::Kind::cancelled, "cancelled");
}

std::optional<JobFailure> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const JobError& error) {
    return JobFailure{error.kind(), error.what()};
  } catch (const std::bad_alloc&) {
    return JobFailure{JobFailure::Kind::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    return JobFailure{JobFailure::Kind::file, error.what()};
  }
}

void record_failure(Job& job, const std::function<void()>& work) {
  job.failure = failure_of([&] {
    throw_if_cancelled(job);
    work();
  });
  if (job.failure) job.outputs.clear();
}

}  // namespace pipeline
