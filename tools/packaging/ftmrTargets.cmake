# Defines ftmr::abort-restart, ftmr::ulfm-wc and ftmr::ulfm-nwc over the headers in ftmr_INCLUDE_DIR.
get_property(ftmr_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if("C" IN_LIST ftmr_languages)
    set(ftmr_language C)
else()
    set(ftmr_language CXX)
endif()
find_package(MPI REQUIRED COMPONENTS ${ftmr_language})
find_package(Threads REQUIRED)

foreach(backend abort-restart ulfm-wc ulfm-nwc)
    if(NOT TARGET ftmr::${backend})
        string(REPLACE "-" "_" flag "${backend}")
        string(TOUPPER "FTMR_BACKEND_${flag}" flag)
        add_library(ftmr::${backend} INTERFACE IMPORTED GLOBAL)
        set_target_properties(ftmr::${backend} PROPERTIES
            INTERFACE_INCLUDE_DIRECTORIES "${ftmr_INCLUDE_DIR};${MPI_${ftmr_language}_INCLUDE_DIRS}"
            INTERFACE_COMPILE_DEFINITIONS "${flag}"
            INTERFACE_LINK_LIBRARIES "${MPI_${ftmr_language}_LIBRARIES};${CMAKE_THREAD_LIBS_INIT}")
        separate_arguments(link_options NATIVE_COMMAND "${MPI_${ftmr_language}_LINK_FLAGS}")
        if(link_options)
            set_target_properties(ftmr::${backend} PROPERTIES
                INTERFACE_LINK_OPTIONS "SHELL:${MPI_${ftmr_language}_LINK_FLAGS}")
        endif()
    endif()
endforeach()
