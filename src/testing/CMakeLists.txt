add_library(tiepoint_testing STATIC support.cpp)
target_link_libraries(tiepoint_testing PUBLIC tiepoint_compute Eigen3::Eigen GTest::gmock
                                              GTest::gtest_main)
