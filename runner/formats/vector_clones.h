#pragma once

// Compiles a function twice, and lets the loader choose the AVX2 version where the processor has it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define PIPELINE_CODEC_CLONES __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define PIPELINE_CODEC_CLONES
#endif
