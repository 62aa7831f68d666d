# From the repository's root: docker build --file deploy/Dockerfile --tag onlevel:0.1.0 .
# The full image rather than the slim one, because vLLM compiles kernels when it starts.
FROM python:3.11.13-bookworm

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

# CUDA 13.0's libraries come with these wheels. The host supplies NVIDIA's driver, 580 or newer.
# GKE mounts it at /usr/local/nvidia, where the dynamic linker would not look.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=$PATH:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY deploy/requirements.txt /opt/onlevel/requirements.txt
RUN pip install --requirement /opt/onlevel/requirements.txt
RUN --mount=type=bind,target=/source \
    pip install --constraint /opt/onlevel/requirements.txt '/source[cluster,vllm,full-dictionary]'

RUN useradd --create-home --uid 1000 onlevel && install -d -o onlevel /home/onlevel/.cache
USER 1000
WORKDIR /home/onlevel

# Listening beyond loopback makes ONLEVEL_API_KEY compulsory.
ENV ONLEVEL_HOST=0.0.0.0 ONLEVEL_SUDACHI_DICTIONARY=full RAY_USAGE_STATS_ENABLED=0
EXPOSE 50051 8000
# The first start downloads the model.
HEALTHCHECK --start-period=2h CMD ["sh", "-c", \
    "curl --fail --silent --insecure http${ONLEVEL_TLS_CERTIFICATE:+s}://127.0.0.1:8000/health"]
CMD ["onlevel", "cluster", "start", "six-gpu", "--foreground"]
