# usage, from the project's root: docker build -f examples/containers/Dockerfile -t convoy .
# See docs/sites.md for running it, also under Apptainer.
FROM debian:12
COPY . /source
WORKDIR /source
# The scripts' own functions know the packages and how to build.
RUN bash -c 'source scripts/common.sh \
  && install_missing "${program_packages[@]}" \
  && configure /build -DCONVOY_WITH_TESTS=OFF \
  && cmake --build /build --parallel "$(build_jobs)" && cmake --install /build' \
  && rm -rf /build /var/lib/apt/lists/*
WORKDIR /
# NVIDIA's container toolkit and `apptainer --nv` mount the driver's library, but may not register it with OpenCL.
RUN mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT ["convoy"]
