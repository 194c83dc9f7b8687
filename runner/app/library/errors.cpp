#include "runner/app/library/errors.h"

#include <new>
#include <string_view>

#include "runner/base/usage_error.h"
#include "runner/chain/failure.h"

namespace pipeline {

Error::Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
Error::~Error() = default;

void rethrow_as_error() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const UsageError& error) {
    constexpr std::string_view kLabel = "error: ";  // The host adds its own.
    const std::string message = error.what();
    throw Error(Error::Kind::usage, message.substr(message.starts_with(kLabel) ? kLabel.size() : 0));
  } catch (const JobError& error) {
    if (error.kind() == JobFailure::Kind::out_of_memory) throw Error(Error::Kind::memory, error.what());
    throw error_for({error.kind(), error.what()});
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::memory, "out of memory");
  } catch (const std::exception& error) {
    throw Error(Error::Kind::failed, error.what());
  }
}

Error error_for(const JobFailure& failure) {
  switch (failure.kind) {
    case JobFailure::Kind::out_of_memory:
      return {Error::Kind::memory, "out of memory"};
    case JobFailure::Kind::device_fault:
      return {Error::Kind::device, failure.message};
    case JobFailure::Kind::cancelled:
      return {Error::Kind::cancelled, "cancelled"};
    default:
      return {Error::Kind::failed, failure.message};
  }
}

}  // namespace pipeline
