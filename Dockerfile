# Untested: this file has never been built.
FROM python:3.12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
RUN python -m venv /opt/venv
# The CPU build of torch is far smaller. For a GPU, build with --build-arg TORCH_INDEX=https://pypi.org/simple
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN /opt/venv/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX" torch
COPY . /source
RUN /opt/venv/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 streamcoref && install -d -o streamcoref /state
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH XDG_STATE_HOME=/state
USER 10001
VOLUME /state
ENTRYPOINT ["streamcoref"]
CMD ["serve"]
