#include "runner/batch/array_input.h"

namespace pipeline {

ArrayView ArrayInput::numbers() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!array_) array_ = reader_->read(pool_);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  return array_->view();
}

Picture ArrayInput::load_volume(std::size_t index) {
  Losses losses;
  Picture picture = pipeline::load_volume(numbers().volume(index), pool_, losses);
  release();
  const std::scoped_lock lock(mutex_);
  losses_ += losses;
  return picture;
}

void ArrayInput::release() {
  const std::scoped_lock lock(mutex_);
  if (--uses_left_ == 0 && array_) array_->bytes = {};
}

void ArrayInput::add_warnings(Warnings& warnings) {
  const std::scoped_lock lock(mutex_);
  warnings.insert(warnings.end(), reader_->warnings.begin(), reader_->warnings.end());
  losses_.report(NumberType::float32, warnings);
}

}  // namespace pipeline
