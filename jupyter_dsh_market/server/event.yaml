$id: urn:jupyter-dsh-market:event
version: "1"
title: Plugin market
description: The store has changed, or a job of the REST API has made progress.
type: object
required: [kind]
properties:
  kind:
    enum: [change, job]
  id:
    description: The id of the job.
    type: string
  label:
    description: What the job is doing.
    type: string
  fraction:
    description: How much of that is done, where it is known.
    type: [number, "null"]
  finished:
    description: Whether the job's answer is ready.
    type: boolean
