#include "runner/chain/failure.h"

#include <new>

namespace pipeline {

void throw_if_cancelled(const Job& job) {
  if (job.cancelled != nullptr && job.cancelled->load())
    throw JobError(JobFailure::Kind::cancelled, "cancelled");
}

void record_failure(Job& job, const std::function<void()>& work) {
  job.failure.reset();
  try {
    throw_if_cancelled(job);
    work();
    return;
  } catch (const JobError& error) {
    job.failure = {error.kind(), error.what()};
  } catch (const std::bad_alloc&) {
    job.failure = {JobFailure::Kind::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    job.failure = {JobFailure::Kind::file, error.what()};
  }
  job.outputs.clear();
}

}  // namespace pipeline
