# Finds the API of opentelemetry-cpp, without the SDK and what its exporters need. Sets
# OpenTelemetryApi_FOUND and defines opentelemetry-cpp::api.
if(NOT TARGET opentelemetry-cpp::api)
  find_package(opentelemetry-cpp CONFIG QUIET COMPONENTS api)  # a version here would have to be exact
endif()

set(OpenTelemetryApi_FOUND FALSE)
if(TARGET opentelemetry-cpp::api AND NOT (OPENTELEMETRY_VERSION AND OPENTELEMETRY_VERSION VERSION_LESS 1.27))
  set(OpenTelemetryApi_FOUND TRUE)
endif()
