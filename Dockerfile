# Two images, which docs/export.md describes:
#   docker build -t lbf .                        the lbf command
#   docker build -t lbf-tiny --target tiny .     the C example and a model, and nothing else

FROM python:3.11-slim AS installed
COPY . /source
RUN python -m venv /opt/lbf && /opt/lbf/bin/pip install --no-cache-dir /source

FROM installed AS exported
# A bundled model's name, or a file's path from the root of the repository.
ARG MODEL=face68
WORKDIR /source
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
RUN /opt/lbf/bin/pip install --no-cache-dir ".[export]"
RUN /opt/lbf/bin/lbf export "$MODEL" --target "linux-$(uname -m)" --output /export
RUN cd /export && cc -O2 -static -s example.c liblbf.a -o example

FROM scratch AS tiny
COPY --from=exported /export/example /export/model.bin /export/*.txt /
USER 65534
WORKDIR /data
ENTRYPOINT ["/example", "/model.bin"]

FROM python:3.11-slim
COPY --from=installed /opt/lbf /opt/lbf
# Any user can keep code here that was compiled for the CPU. A volume makes it last.
RUN mkdir -m 1777 /cache
ENV PATH=/opt/lbf/bin:$PATH NUMBA_CACHE_DIR=/cache
USER 65534
WORKDIR /data
ENTRYPOINT ["lbf"]
CMD ["--help"]
