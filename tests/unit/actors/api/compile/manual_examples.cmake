# Compiles the C++ blocks of docs/guide/cpp.md, in order, as one file.
file(READ ${ROOT}/docs/guide/cpp.md rest)
set(code "")
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  string(APPEND code "${CMAKE_MATCH_1}\n")
  set(rest "${CMAKE_MATCH_2}")
endwhile()
if(NOT code MATCHES "MEANDER_PLUGIN")
  message(FATAL_ERROR "docs/guide/cpp.md has no example of a plug-in")
endif()

file(WRITE manual_examples.cpp "${code}")
execute_process(COMMAND ${COMPILER} -std=c++20 -Wall -Wextra -Wno-missing-field-initializers -Werror -fsyntax-only
                        -I${ROOT}/actors/api -I${ROOT}/storage/base manual_examples.cpp COMMAND_ERROR_IS_FATAL ANY)
