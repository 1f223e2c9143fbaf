title: "spacy-lbag: from raw text and a treebank to an installable pipeline"
description: >
  `spacy project run all` runs the whole method on a small offline sample. For real data,
  name a corpus from assets/corpora.toml: `spacy project run all . --vars.corpus en_ewt`. The dot is
  needed before any variable. docs/project.md has the details.

vars:
  # sample, sample_ner, a name from assets/corpora.toml, or the path of your training file
  corpus: "sample"
  # With your own training file: files to tune and to test on. Else a tenth is held out.
  dev: ""
  test: ""
  # Train on this many sentences, drawn at random; 0 takes all
  train_size: 0
  # A file or folder of your own text, or "wikipedia". Empty means the sample's text for
  # the sample, and Wikipedia for any other corpus.
  raw: ""
  raw_words: 15000000
  # The pipeline's language. With xx, tokenizer rules and Wikipedia follow the corpus.
  lang: "xx"
  name: "lbag_custom"
  version: "0.1.0"
  # A trained pipeline to adapt, by its folder or its package's name, in place of pre-training
  start: ""
  # lbag, masklm, bilm or hybrid. Empty means lbag for the sample, and hybrid for any other corpus.
  objective: ""
  # small or base
  size: "small"
  # 0 takes a budget that suits the data's size
  pretrain_minutes: 0
  train_minutes: 0
  # -1 is the CPU
  gpu: -1
  # A folder or an address that stands in for https://raw.githubusercontent.com
  mirror: ""
  # The grids of the workflows `ordering` and `structure`: papers, for GPUs, or small
  scale: "papers"
  # As the options of `spacy-lbag experiment`
  dry_run: false
  skip_missing: false
  share: "1/1"
  # The workflow `ready`: what it makes, and the folder that the plan's files lie in
  plan: "assets/ready.toml"
  data: "assets/downloads"
  # Where the step `ready_package` writes
  folder: "ready"
  # small or large: train the pipeline that lies in that folder further, and not a new one
  go_on: ""
  # How long the teacher, and the student with its labelling, are trained. 0 takes the plan's steps.
  minutes: 0
  # With go_on small: also train the tokenizer, sentence splitter and lemmatizer anew
  new_lexical: false

directories: ["corpus", "training", "metrics", "packages"]

workflows:
  all: [fetch, convert, raw, pretrain, train, evaluate, package]
  # One fast pipeline for several languages, as xx_lbag_parser was made
  ready: [ready_data, ready_pretrain, ready_teacher, ready_student, ready_lexical]
  # The results of Zhang et al. (2020), and of Zhang, Ma and Hovy (2019)
  ordering: [objectives, bag_range, languages]
  structure: [losses, decoders, weak_encoders]

commands:
  - name: fetch
    help: "Download and check the corpus, and draw the training sentences"
    script:
      - >-
        python -m scripts.fetch "${vars.corpus}" corpus --dev "${vars.dev}" --test "${vars.test}"
        --train-size ${vars.train_size} --lang "${vars.lang}" --size "${vars.size}"
        --mirror "${vars.mirror}" --start "${vars.start}"
    # The user's own files may have changed, and downloads are kept anyway.
    no_skip: true

  - name: convert
    help: "Convert the annotated data to spaCy's format"
    script:
      - python -m spacy_lbag convert corpus/train.conll corpus/train.spacy
      - python -m spacy_lbag convert corpus/dev.conll corpus/dev.spacy
    deps: [corpus/train.conll, corpus/dev.conll]
    outputs: [corpus/train.spacy, corpus/dev.spacy]

  - name: raw
    help: "Prepare raw text, from Wikipedia or your files, in the corpus's own words"
    script:
      - python -m scripts.raw corpus --source "${vars.raw}" --words ${vars.raw_words}
    deps: [corpus/train.conll, corpus/about.json]
    no_skip: true

  - name: pretrain
    help: "Pre-train the encoder on the raw text, unless a trained pipeline is the start"
    script:
      - >-
        python -m scripts.pretrain corpus training/pretrained --minutes ${vars.pretrain_minutes}
        --objective "${vars.objective}" --gpu-id ${vars.gpu}
    deps: [corpus/raw.txt, corpus/settings.cfg, corpus/about.json]
    outputs: [training/pretrained]

  - name: train
    help: "Fine-tune on the annotated data, then self-train on the raw text"
    script:
      - >-
        python -m scripts.train corpus training/pretrained training/model
        --minutes ${vars.train_minutes} --gpu-id ${vars.gpu}
    deps:
      - corpus/train.spacy
      - corpus/dev.spacy
      - corpus/raw.txt
      - corpus/settings.cfg
      - training/pretrained
    outputs: [training/model]

  - name: evaluate
    help: "Score the pipeline on the test file"
    script:
      - python -m scripts.score training/model corpus metrics/test.conll --gpu-id ${vars.gpu}
    deps: [training/model, corpus/test.conll]
    outputs: [metrics/test.conll]

  - name: package
    help: "Build a wheel of the pipeline"
    script:
      - >-
        python -m scripts.package training/model corpus packages --name "${vars.name}"
        --version "${vars.version}"
    deps: [training/model, corpus/about.json]
    no_skip: true

  - name: install
    help: "Install the newest wheel, so that spacy.load finds it by name"
    script:
      - python -m scripts.install packages
    no_skip: true

  - name: ready_data
    help: "Fetch the plan's corpora, and choose the raw text for each language"
    script:
      - >-
        python -m scripts.ready data training/ready --plan "${vars.plan}" --source "${vars.data}"
        --mirror "${vars.mirror}" --go-on "${vars.go_on}" --folder "${vars.folder}"
    # A corpus that was missing may have been added since.
    no_skip: true

  - name: ready_pretrain
    help: "Pre-train the student's encoder, if the plan asks for that"
    script:
      - >-
        python -m scripts.ready pretrain training/ready --plan "${vars.plan}" --gpu-id ${vars.gpu}
        --go-on "${vars.go_on}"
    deps: [training/ready/data]
    outputs: [training/ready/pretrained]

  - name: ready_teacher
    help: "Fine-tune any teacher on the annotated data"
    script:
      - >-
        python -m scripts.ready teacher training/ready --plan "${vars.plan}" --gpu-id ${vars.gpu}
        --go-on "${vars.go_on}" --folder "${vars.folder}" --minutes ${vars.minutes}
    deps: [training/ready/data]
    outputs: [training/ready/teacher]

  - name: ready_student
    help: "Let any teacher annotate the raw text, and train the student"
    script:
      - >-
        python -m scripts.ready student training/ready --plan "${vars.plan}" --gpu-id ${vars.gpu}
        --go-on "${vars.go_on}" --folder "${vars.folder}" --minutes ${vars.minutes}
    deps: [training/ready/data, training/ready/pretrained, training/ready/teacher]
    outputs: [training/ready/student]

  - name: ready_lexical
    help: "Train the tokenizer, sentence splitter and lemmatizer, with the plan's dictionaries"
    script:
      - >-
        python -m scripts.ready lexical training/ready --plan "${vars.plan}"
        --go-on "${vars.go_on}" --folder "${vars.folder}" --anew ${vars.new_lexical}
    deps: [training/ready/data, training/ready/student]
    outputs: [training/ready/lexical]

  - name: ready_package
    help: "Make what was trained installable with pip, from a folder"
    script:
      - >-
        python -m scripts.ready package training/ready "${vars.folder}" --plan "${vars.plan}"
        --go-on "${vars.go_on}"
    no_skip: true

  - name: objectives
    help: "The first paper's Table 2"
    script:
      - >-
        python -m scripts.grid "grids/${vars.scale}/objectives.toml" --mirror "${vars.mirror}"
        --gpu-id ${vars.gpu} --dry-run ${vars.dry_run} --skip-missing ${vars.skip_missing}
        --share "${vars.share}"
    no_skip: true

  - name: bag_range
    help: "The first paper's Table 1"
    script:
      - >-
        python -m scripts.grid "grids/${vars.scale}/bag_range.toml" --mirror "${vars.mirror}"
        --gpu-id ${vars.gpu} --dry-run ${vars.dry_run} --skip-missing ${vars.skip_missing}
        --share "${vars.share}"
    no_skip: true

  - name: languages
    help: "The first paper's Figures 3 and 11, and its error analyses"
    script:
      - >-
        python -m scripts.grid "grids/${vars.scale}/languages.toml" --mirror "${vars.mirror}"
        --gpu-id ${vars.gpu} --dry-run ${vars.dry_run} --skip-missing ${vars.skip_missing}
        --share "${vars.share}"
    no_skip: true

  - name: losses
    help: "The second paper's Table 2"
    script:
      - >-
        python -m scripts.grid "grids/${vars.scale}/losses.toml" --mirror "${vars.mirror}"
        --gpu-id ${vars.gpu} --dry-run ${vars.dry_run} --skip-missing ${vars.skip_missing}
        --share "${vars.share}"
    no_skip: true

  - name: decoders
    help: "The second paper's Figure 1"
    script:
      - >-
        python -m scripts.grid "grids/${vars.scale}/decoders.toml" --mirror "${vars.mirror}"
        --gpu-id ${vars.gpu} --dry-run ${vars.dry_run} --skip-missing ${vars.skip_missing}
        --share "${vars.share}"
    no_skip: true

  - name: weak_encoders
    help: "The second paper's Figure 2"
    script:
      - >-
        python -m scripts.grid "grids/${vars.scale}/weak_encoders.toml" --mirror "${vars.mirror}"
        --gpu-id ${vars.gpu} --dry-run ${vars.dry_run} --skip-missing ${vars.skip_missing}
        --share "${vars.share}"
    no_skip: true
