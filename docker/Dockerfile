# From the top of the checkout:
#   docker build -f docker/Dockerfile -t tracker .
#   docker run -p 127.0.0.1:8000:8000 -e TRACKER_TOKEN -v tracker:/home/tracker tracker
FROM python:3.11-slim
COPY pyproject.toml README.md LICENSE /source/
COPY tracker /source/tracker
COPY models /source/models
RUN pip install --no-cache-dir /source && useradd --create-home tracker
USER tracker
ENV TRACKER_HOST=0.0.0.0
VOLUME /home/tracker
EXPOSE 8000
HEALTHCHECK --start-period=120s CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/v1/health')"]
CMD ["tracker", "serve"]
