#pragma once

// Debian 12 has Catch2 2 and conda-forge has Catch2 3; the tests use what both offer.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif
