# Each mistake in wrong_signatures.txt must cause exactly one error: the one that its comment begins.
set(source ${CMAKE_CURRENT_LIST_DIR}/wrong_signatures.txt)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -fsyntax-only -I${ROOT}/actors/api
                        -I${ROOT}/storage/base
                        -x c++ ${source} ERROR_VARIABLE report)
string(REPLACE ";" "," report "${report}")
string(REGEX MATCHALL " error: [^\n]*" errors "${report}")
file(READ ${source} text)
string(REGEX MATCHALL "meander: [^\n]*" expected "${text}")

list(LENGTH errors error_count)
list(LENGTH expected expected_count)
if(NOT error_count EQUAL expected_count)
  message(FATAL_ERROR "${error_count} errors for ${expected_count} mistakes:\n${report}")
endif()
foreach(beginning IN LISTS expected)
  string(FIND "${errors}" "${beginning}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "No error says '${beginning}':\n${report}")
  endif()
endforeach()
