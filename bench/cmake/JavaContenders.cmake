set(java_bin ${CONDA_PEERS}/lib/jvm/bin)
set(class_path ${PROJECT_BINARY_DIR}/classes)
file(GLOB java_sources CONFIGURE_DEPENDS contenders/jdk/*.java)

function(add_java_contender name main_class peer)
  configure_file(contenders/jdk/launch.sh.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} @ONLY)
endfunction()

add_java_contender(jdk-tpe Contender ThreadPoolExecutor)
add_java_contender(jdk-stpe Contender ScheduledThreadPoolExecutor)
add_java_contender(jdk-fjp Contender ForkJoinPool)
add_java_contender(jdk-fair Contender "fair Semaphore and ArrayBlockingQueue")
add_java_contender(jdk-unfair Contender "unfair Semaphore and ArrayBlockingQueue")

find_file(QUARTZ_JAR quartz2.jar PATHS /usr/share/java)
find_file(SPRING_CONTEXT_JAR spring3-context.jar PATHS /usr/share/java)
find_file(SPRING_CORE_JAR spring3-core.jar PATHS /usr/share/java)
if(QUARTZ_JAR AND SPRING_CONTEXT_JAR AND SPRING_CORE_JAR)
  string(APPEND class_path :${QUARTZ_JAR}:${SPRING_CONTEXT_JAR}:${SPRING_CORE_JAR})
  list(APPEND java_sources ${PROJECT_SOURCE_DIR}/contenders/jdk/cron/CronContender.java)
  debian_version(libquartz2-java quartz_version)
  debian_version(libspring-context-java spring_version)
  add_java_contender(jdk-quartz CronContender "Quartz ${quartz_version}")
  add_java_contender(jdk-spring CronContender "Spring ${spring_version}")
else()
  skip("the pair of Quartz and Spring")
endif()

add_custom_command(OUTPUT classes/Contender.class
                   COMMAND ${java_bin}/javac -Xlint:all,-try,-path -Werror
                           -cp ${class_path} -d classes ${java_sources}
                   DEPENDS ${java_sources})
add_custom_target(jdk ALL DEPENDS classes/Contender.class)
