# From the top of the checkout: docker build -f docker/Dockerfile -t tracker .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
COPY pyproject.toml README.md LICENSE /source/
COPY tracker /source/tracker
COPY models /source/models
RUN python3 -m venv /opt/tracker \
    && /opt/tracker/bin/pip install --no-cache-dir "/source[cluster,mqtt]" \
    && /opt/tracker/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/tracker /opt/tracker
COPY docker/healthcheck.py /opt/
RUN useradd --uid 10001 --no-create-home tracker \
    && install -d -o tracker -m 700 /data /models
USER 10001
ENV PATH=/opt/tracker/bin:$PATH \
    TRACKER_HOST=0.0.0.0 \
    TRACKER_DATA=/data \
    TRACKER_MODELS=/models \
    XDG_CACHE_HOME=/models/cache
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --start-period=120s CMD ["python3", "/opt/healthcheck.py"]
ENTRYPOINT ["tracker"]
CMD ["serve"]
