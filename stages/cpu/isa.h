#pragma once

#include <cstdint>

namespace pipeline {

// Each *.simd.cpp file is compiled once for each of these.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

// The widest that the processor has, or the one that PIPELINE_SIMD names if that is narrower.
Isa best_isa();
const char* name_of(Isa isa);

// A *.simd.cpp file specialises this for its own argument types.
template <Isa, typename... Arguments>
void simd_kernel(const Arguments&... arguments);

template <typename... Arguments>
void run_simd(const Arguments&... arguments) {
#ifdef __x86_64__
  if (best_isa() == Isa::avx512) return simd_kernel<Isa::avx512>(arguments...);
  if (best_isa() == Isa::avx2) return simd_kernel<Isa::avx2>(arguments...);
#endif
  simd_kernel<Isa::baseline>(arguments...);
}

}  // namespace pipeline
