<?xml version="1.0"?>
<!-- Settings for every process that follows in the group that includes this. -->
<launch>
  <!-- Our matrices are small, and each process's idle threads would spin on every core. -->
  <set_env name="OPENBLAS_NUM_THREADS" value="$(env OPENBLAS_NUM_THREADS 1)"/>

  <set_remap from="/tf" to="tf" if="$(var namespaced_tf)"/>
  <set_remap from="/tf_static" to="tf_static" if="$(var namespaced_tf)"/>
</launch>
