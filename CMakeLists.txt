# For FetchContent and add_subdirectory. ftmr itself is built and tested with make.
cmake_minimum_required(VERSION 3.16)
project(ftmr LANGUAGES C)
set(ftmr_INCLUDE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
include(tools/packaging/ftmrTargets.cmake)
