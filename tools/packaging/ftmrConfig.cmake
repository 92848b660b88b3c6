get_filename_component(ftmr_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include/ftmr" ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/ftmrTargets.cmake")
