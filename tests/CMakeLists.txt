find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

# Beside bin, so that tests find ../share as the programs do.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
add_compile_options($<$<CONFIG:Release>:-O1>)

add_library(test_support STATIC support/fixtures.cpp support/probe.cpp support/tensors.cpp)
target_link_libraries(test_support PUBLIC core_session hwy::hwy rapidcheck Qt6::Test PRIVATE HDF5::HDF5)

function(add_qt_tests folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/tst_*.cpp)
    foreach(source ${sources})
        cmake_path(GET source STEM name)
        add_executable(${name} ${source})
        set_target_properties(${name} PROPERTIES AUTOMOC ON)
        target_link_libraries(${name} PRIVATE ${ARGN})
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES ENVIRONMENT
            "QT_QPA_PLATFORM=offscreen;QTEST_FUNCTION_TIMEOUT=900000;RC_PARAMS=seed=1;LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp;TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/races.supp")
        if(name MATCHES "^tst_shared")
            set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIP   : [A-Za-z]+::initTestCase")
        endif()
    endforeach()
endfunction()

add_qt_tests(core test_support)
add_executable(bench_core bench/bench_core.cpp)
target_link_libraries(bench_core PRIVATE core_session hwy::hwy)
if(CALIBSCOPE_GUI)
    add_library(test_user STATIC support/modeller.cpp support/user.cpp)
    target_link_libraries(test_user PUBLIC test_support ui)
    add_dependencies(test_user calibscope calibscope-cli)
    add_qt_tests(ui test_user)
    add_executable(bench_window bench/bench_window.cpp)
    target_link_libraries(bench_window PRIVATE test_user)
endif()

# Compiled with everything else, so that they do not rot between fuzzing runs.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.cpp)
add_library(fuzz_objects OBJECT ${fuzz_sources})
target_link_libraries(fuzz_objects PRIVATE core_session)
