sections: [Summary, Contents]
links: [boundary, synthesis]
