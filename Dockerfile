FROM python:3.14-slim

RUN useradd --create-home --uid 1000 domainlock && install -d -o domainlock /data
COPY . /src
# PyPI's torch carries CUDA, so the image uses a GPU when it is given one.
RUN pip install --no-cache-dir /src && rm -r /src

USER domainlock
WORKDIR /home/domainlock
ENV DOMAINLOCK_HOME=/data \
    HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=20s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=5)"]
ENTRYPOINT ["domainlock"]
# It listens beyond loopback, so visitors are guests. The log has the link that makes you the host.
CMD ["app", "--share", "--no-browser", "--port", "8501"]
